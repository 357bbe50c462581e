description: densenet-bc40 as a chain, widened to the same parameter count
extends: densenet-bc40
model: {short: none, long: none, growth: 15}
