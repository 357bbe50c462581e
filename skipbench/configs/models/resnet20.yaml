description: CIFAR ResNet of depth 20 (He 2015)
model: {family: resnet, depth: 20}
# For short budgets. The `paper` scale of the degradation study has the published recipe.
recipe: {optimizer: sgd, learning_rate: 0.1, nesterov: true, weight_decay: 5e-4, batch: 128}
