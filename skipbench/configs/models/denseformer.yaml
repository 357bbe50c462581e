description: vit with depth-weighted averaging (DenseFormer)
extends: vit
model: {long: depth-average}
