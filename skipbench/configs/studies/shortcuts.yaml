description: Does anything on the shortcut but the identity hurt?
base: {model: resnet56}
arms:
  identity: {}
  half: {model.short: {kind: scaled, skip: 0.5}}
  half-and-half: {model.short: {kind: scaled, skip: 0.5, branch: 0.5}}
  exclusive-gate: {model.short: {kind: gate, exclusive: true, bias: -6}}
  shortcut-gate: {model.short: {kind: gate, exclusive: false, bias: 0}}
  shortcut-gate-open: {model.short: {kind: gate, exclusive: false, bias: -6}}
  projection: {model.short: projection}
  dropout: {model.short: {kind: dropout, rate: 0.5}}
scales:
  cpu: {base: {track: cifar10-16px}}
  quick: {base: {track: shapes-tiny, recipe.batch: 32, model.width: 8, model.depth: 20}}
  gpu: {base: {track: cifar10-30epochs}}
  paper: {faithful: true, base: {model: resnet110-he2016, track: cifar10-he2015}, seeds: [0, 1, 2, 3, 4]}
published:
  - >-
    He 2016, table 1, ResNet-110, median test error: identity 6.61 %, half and half 12.35, exclusive gate 8.70,
    shortcut gate 12.86, the same with bias -6 6.91, projection 12.22; half and dropout fail (over 20).
claims:
  - statement: Scaling the shortcut hurts
    source: He 2016
    conditions: [{a: identity, b: half}, {a: identity, b: half-and-half}]
  - statement: Gating the shortcut hurts
    source: He 2016
    conditions: [{a: identity, b: exclusive-gate}, {a: identity, b: shortcut-gate}]
  - statement: A gate that starts wide open does little harm
    source: He 2016
    conditions: [{a: shortcut-gate-open, relation: no-worse, b: identity}]
  - statement: A 1 x 1 convolution on the shortcut hurts
    source: He 2016
    conditions: [{a: identity, b: projection}]
  - statement: Dropout on the shortcut hurts
    source: He 2016
    conditions: [{a: identity, b: dropout}]
