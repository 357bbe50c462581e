description: vit-hyper without skips of either kind, which is vit-plain
extends: vit-hyper
model: {short: none, long: none}
