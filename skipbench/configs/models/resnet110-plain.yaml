description: resnet110 without skips
extends: resnet110
model: {short: none}
