description: CIFAR-10 as in Huang 2016, all 50,000 training images, 300 epochs
data: {kind: cifar10, validation: 0}
task: classification
samples: 15000000
