description: CIFAR-10 shrunk to 16 x 16, three epochs, for deep nets on a CPU
data: {kind: cifar10, size: 16}
task: {kind: classification, shift: 2}
samples: 135000
