description: DenseNet of depth 40 and growth 12 (Huang 2016)
model: {family: densenet, depth: 40, growth: 12, short: concat}
recipe: {optimizer: sgd, learning_rate: 0.1, nesterov: true, weight_decay: 1e-4, batch: 64}
