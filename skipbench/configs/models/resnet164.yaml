description: Pre-activation bottleneck ResNet of depth 164 (He 2016)
extends: resnet20
model: {depth: 164, block: bottleneck, order: preactivation, shortcut: B}
