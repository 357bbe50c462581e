description: CIFAR ResNet of depth 32 (He 2015)
extends: resnet20
model: {depth: 32}
