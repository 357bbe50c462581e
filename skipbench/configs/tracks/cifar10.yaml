description: CIFAR-10 (Krizhevsky 2009), 45,000 training images, five epochs
data: cifar10
task: classification
samples: 225000
