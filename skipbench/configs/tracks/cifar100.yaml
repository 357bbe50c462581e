description: CIFAR-100 (Krizhevsky 2009), 45,000 training images, five epochs
data: cifar100
task: classification
samples: 225000
