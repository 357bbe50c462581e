description: HighResNet, 20 dilated layers at full resolution (Li 2017)
model: {family: highresnet}
recipe: {optimizer: adamw, learning_rate: 1e-2, weight_decay: 0.01, warmup: 0.05, batch: 2}
