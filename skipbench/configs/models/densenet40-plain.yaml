description: densenet40 as a chain, widened to the same parameter count
extends: densenet40
model: {short: none, long: none, growth: 56}
