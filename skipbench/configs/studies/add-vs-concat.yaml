description: Is adding a layer's output as good as concatenating it, at equal parameters?
base: {model: densenet40}
arms:
  concat-shallow: {model.depth: 22}
  add-shallow: {model.depth: 22, model.short: add, match: {arm: concat-shallow}}
  concat-deep: {}
  add-deep: {model.short: add, match: {arm: concat-deep}}
seeds: [0, 1, 2, 3, 4]
probes: {memory: {kind: memory, zooms: [0.5, 1]}}
scales:
  cpu: {base: {track: cifar10-16px, model.growth: 6}}
  quick:
    base: {track: shapes-tiny, recipe.batch: 32, model.growth: 4}
    seeds: [0, 1, 2]
    arms: {concat-shallow: &shallow {model.depth: 10}, add-shallow: *shallow, concat-deep: &deep {model.depth: 19}, add-deep: *deep}
  gpu: {base: {track: cifar10-30epochs}}
published:
  - RDNet, over 15,000 nets of equal cost on Tiny-ImageNet, finds 56.8 ± 3.9 % for concatenation and 55.9 ± 4.1 % for addition.
claims:
  - statement: Adding is as good as concatenating
    source: Practitioners' argument
    conditions:
      - {a: add-shallow, relation: no-worse, b: concat-shallow}
      - {a: add-deep, relation: no-worse, b: concat-deep}
  - statement: Concatenation's memory grows faster with depth
    source: Pleiss 2017
    conditions:
      - {a: [concat-deep, add-deep], relation: higher, b: [concat-shallow, add-shallow], metric: memory.training, margin: 1.1}
