description: A vit small enough for the quick scale, set up to learn in a few hundred steps
extends: vit
model: {width: 24, init: torch, pool: token}
recipe: {learning_rate: 4e-3, batch: 32}
