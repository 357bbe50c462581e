description: DenseNet-BC of depth 100 and growth 12 (Huang 2016)
extends: densenet40
model: {block: bc, depth: 100}
