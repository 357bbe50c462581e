description: U-Net of four levels from width 16, with concatenated long skips and added short skips
model: {family: unet, depth: 4, width: 16}
recipe: {optimizer: adamw, learning_rate: 5e-3, weight_decay: 0.01, warmup: 0.05, batch: 2}
