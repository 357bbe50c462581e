description: Small dense blocks, for segmentation, where they stand in the U-Net's skeleton
extends: unet
model: {family: densenet, depth: 13, growth: 8, norm: instance}
