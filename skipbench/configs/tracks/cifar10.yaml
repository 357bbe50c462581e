description: CIFAR-10 (Krizhevsky 2009), 45,000 training images, five epochs
data: cifar10
samples: 225000
