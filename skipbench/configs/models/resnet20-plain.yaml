description: resnet20 without skips
extends: resnet20
model: {short: none}
