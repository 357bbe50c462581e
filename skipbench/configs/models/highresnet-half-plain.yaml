description: highresnet-half without skips
extends: highresnet-half
model: {short: none}
