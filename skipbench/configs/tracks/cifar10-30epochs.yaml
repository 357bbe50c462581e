description: CIFAR-10, thirty epochs
extends: cifar10
samples: 1350000
