description: CIFAR-10 shrunk to 8 x 8, one epoch, for fp64 and fp16 on a CPU
data: {kind: cifar10, size: 8}
task: {kind: classification, shift: 1}
samples: 45000
