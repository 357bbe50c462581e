description: unet without long or short skips
extends: unet
model: {short: none, long: none}
