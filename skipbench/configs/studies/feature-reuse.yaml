description: Do a DenseNet's long connections matter, at equal parameters?
base: {model: densenet40}
arms:
  full: {}
  span-3: {model.short: {kind: concat, span: 3}, match: {arm: full}, probes: []}
  chain: {model.short: none, match: {arm: full}, probes: []}
probes: {reuse: reuse}
scales:
  cpu: {base: {track: cifar10-16px, model.growth: 6}}
  quick: {base: {track: shapes-tiny, recipe.batch: 32, model.growth: 4, model.depth: 19}}
  gpu: {base: {track: cifar10-30epochs}}
  paper:
    faithful: true
    base: {track: cifar10-huang2016, recipe: {decay: all, schedule: steps, warmup: 0}}
published:
  - Huang 2016 gives 5.24 % test error for depth 40 and growth 12, with augmentation.
claims:
  - statement: Full connectivity beats a chain of the same size
    source: Huang 2016
    conditions: [{a: full, b: chain}]
  - statement: Full connectivity beats a span of three at the same size
    source: Huang 2016
    conditions: [{a: full, b: span-3}]
  - statement: Cutting one source's long connections from a trained net costs accuracy
    source: Huang 2016
    conditions: [{a: full, relation: higher, value: 1, metric: reuse.source}]
