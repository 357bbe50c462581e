description: vit with U-shaped long skips (U-ViT)
extends: vit
model: {long: u-shaped}
