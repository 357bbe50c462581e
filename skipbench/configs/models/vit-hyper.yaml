description: vit with dynamic hyper-connections
extends: vit
model: {short: {kind: hyper, dynamic: true}}
