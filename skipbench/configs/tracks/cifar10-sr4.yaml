description: CIFAR-10 super-resolution by 4, from bicubic shrinking, two epochs
data: cifar10
task: {kind: super-resolution, factor: 4}
samples: 90000
