description: Fitting f(x) = x on CIFAR-10, one epoch
data: cifar10
task: identity
samples: 45000
