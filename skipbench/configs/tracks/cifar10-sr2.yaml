description: CIFAR-10 super-resolution by 2, from bicubic shrinking, two epochs
data: cifar10
task: {kind: super-resolution, factor: 2}
samples: 90000
