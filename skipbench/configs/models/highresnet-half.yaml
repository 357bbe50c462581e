description: highresnet at half the width, for a CPU
extends: highresnet
model: {width: 8}
