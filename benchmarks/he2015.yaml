description: ResNet-20 and its plain twin by the full recipe of He 2015
base: {model: resnet20-he2015, track: cifar10-he2015-one-seed}
arms:
  resnet20: {}
  resnet20-plain: {model.short: none}
seeds: [0]
published:
  - He 2015, table 6, gives a test error of 8.75 % for ResNet-20 (as quoted by akamaster/pytorch_resnet_cifar10).
