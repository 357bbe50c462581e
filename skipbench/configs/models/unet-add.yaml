description: unet with summed long skips, which add no parameters and cost a quarter less
extends: unet
model: {long: add}
