description: A small norm-free ResNet, for super-resolution and the identity
model: {family: resnet, depth: 8, width: 8, norm: none, order: relu-preactivation}
recipe: {optimizer: adamw, learning_rate: 3e-3, weight_decay: 0, warmup: 0.05, clip_norm: 1, batch: 32}
