description: highresnet without skips
extends: highresnet
model: {short: none}
