description: CIFAR-10 as in He 2015, all 50,000 training images, 64,000 batches of 128
data: {kind: cifar10, validation: 0}
task: classification
samples: 8192000
