description: resnet44 without skips
extends: resnet44
model: {short: none}
