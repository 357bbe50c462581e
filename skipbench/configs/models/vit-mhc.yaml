description: vit with doubly stochastic hyper-connections (mHC)
extends: vit
model: {short: mhc}
