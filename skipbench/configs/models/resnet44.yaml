description: CIFAR ResNet of depth 44 (He 2015)
extends: resnet20
model: {depth: 44}
