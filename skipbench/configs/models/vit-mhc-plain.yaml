description: vit-mhc without skips of either kind, which is vit-plain
extends: vit-mhc
model: {short: none, long: none}
