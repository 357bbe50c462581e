description: resnet32 without skips
extends: resnet32
model: {short: none}
