description: denseformer without skips of either kind, which is vit-plain
extends: denseformer
model: {short: none, long: none}
