description: CIFAR ResNet of depth 56 (He 2015)
extends: resnet20
model: {depth: 56}
