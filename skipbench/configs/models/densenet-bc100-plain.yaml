description: densenet-bc100 as a chain, widened to the same parameter count
extends: densenet-bc100
model: {short: none, long: none, growth: 20}
