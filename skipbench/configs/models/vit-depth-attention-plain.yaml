description: vit-depth-attention without skips of either kind, which is vit-plain
extends: vit-depth-attention
model: {short: none, long: none}
