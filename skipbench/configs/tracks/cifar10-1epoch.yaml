description: CIFAR-10, one epoch
extends: cifar10
samples: 45000
