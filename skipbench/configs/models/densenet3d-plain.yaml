description: densenet3d as a chain without long skips, widened to the same parameter count
extends: densenet3d
model: {short: none, long: none, growth: 22}
