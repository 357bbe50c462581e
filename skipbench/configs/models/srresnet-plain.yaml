description: srresnet without skips
extends: srresnet
model: {short: none}
