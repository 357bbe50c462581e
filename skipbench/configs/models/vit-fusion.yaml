description: vit with dense concatenation and fusion (DRCT)
extends: vit
model: {long: {kind: fusion, group: 3, growth: 24}}
