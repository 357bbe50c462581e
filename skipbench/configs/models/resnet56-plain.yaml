description: resnet56 without skips
extends: resnet56
model: {short: none}
