description: vit-fusion without skips of either kind, which is vit-plain
extends: vit-fusion
model: {short: none, long: none}
