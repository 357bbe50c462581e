description: CIFAR ResNet of depth 110 (He 2015)
extends: resnet20
model: {depth: 110}
