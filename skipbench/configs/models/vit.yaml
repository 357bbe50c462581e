description: Vision transformer of 6 blocks, width 192, on patches of 4
model: {family: vit, depth: 6, width: 192, heads: 3, patch: 4}
recipe: {optimizer: adamw, learning_rate: 1e-3, weight_decay: 0.05, warmup: 0.1, clip_norm: 1, batch: 128}
