description: Does the default fast path reach the accuracy of fp32?
base: {model: resnet20, track: cifar10-1epoch}
arms:
  fast: {recipe.precision: bf16}
  fp32: {recipe.precision: fp32}
seeds: [0, 1, 2, 3, 4]
claims:
  - statement: The fast path costs no accuracy
    conditions: [{a: fast, relation: same, b: fp32}]
