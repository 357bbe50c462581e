description: uvit without skips of either kind, which is vit-plain
extends: uvit
model: {short: none, long: none}
