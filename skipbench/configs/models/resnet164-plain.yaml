description: resnet164 without skips
extends: resnet164
model: {short: none}
