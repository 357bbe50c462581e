description: DenseNet-BC of depth 40 and growth 12, small enough for a CPU
extends: densenet-bc100
model: {depth: 40}
