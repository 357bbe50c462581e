description: vit with attention over depth (Attention Residuals)
extends: vit
model: {short: depth-attention}
