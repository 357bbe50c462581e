description: vit without skips
extends: vit
model: {short: none}
