description: Do direct long skips add little to a classifier, but help super-resolution?
base: {model: vit}
arms:
  vit: {probes: []}
  averaged: {model.long: depth-average}
  fused: {model.long: {kind: fusion, group: 3, growth: 12}, match: {arm: vit}, probes: []}
  u-shaped: {model.long: u-shaped, probes: []}
  hyper: {model.short: {kind: hyper, dynamic: true}}
  attending: {model.short: depth-attention}
  sr-vit: &sr {track: cifar10-sr2, model.patch: 2, probes: []}
  sr-averaged: {<<: *sr, model.long: depth-average}
  sr-fused: {<<: *sr, model.long: {kind: fusion, group: 3, growth: 12}, match: {arm: sr-vit}}
  sr-u-shaped: {<<: *sr, model.long: u-shaped}
  sr-hyper: {<<: *sr, model.short: {kind: hyper, dynamic: true}}
  sr-attending: {<<: *sr, model.short: depth-attention}
seeds: [0, 1, 2, 3, 4]
probes: {weights: depth-weights}
scales:
  cpu: {base: {track: cifar10, model.width: 72}}
  quick:
    base: {model: vit-tiny, track: shapes-short, model.depth: 3}
    seeds: [0, 1, 2]
    arms:
      sr-vit: &small {track: shapes-tiny-sr2}
      sr-averaged: *small
      sr-fused: *small
      sr-u-shaped: *small
      sr-hyper: *small
      sr-attending: *small
  gpu: {base: {track: cifar10-30epochs}}
published:
  - DenseFormer, on language at 48 blocks, lowers perplexity from 18.61 to 17.84.
  - Hyper-connections raise a weak ViT-B baseline on ImageNet from 76.38 % to 77.26 % (dynamic, two lanes).
claims:
  - statement: Averaging over depth makes no difference to a classifier
    source: Practitioners' argument
    conditions: [{a: averaged, relation: same, b: vit}]
  - statement: Averaging over depth helps super-resolution
    source: Practitioners' argument
    conditions: [{a: sr-averaged, b: sr-vit}]
  - statement: Dense concatenation with fusion makes no difference to a classifier
    source: Practitioners' argument
    conditions: [{a: fused, relation: same, b: vit}]
  - statement: Dense concatenation with fusion helps super-resolution
    source: Practitioners' argument
    conditions: [{a: sr-fused, b: sr-vit}]
  - statement: A U of long skips makes no difference to a classifier
    source: Practitioners' argument
    conditions: [{a: u-shaped, relation: same, b: vit}]
  - statement: A U of long skips helps super-resolution
    source: Practitioners' argument
    conditions: [{a: sr-u-shaped, b: sr-vit}]
  - statement: Widening the stream into lanes makes no difference to a classifier
    source: Practitioners' argument
    conditions: [{a: hyper, relation: same, b: vit}]
  - statement: Widening the stream into lanes helps super-resolution
    source: Practitioners' argument
    conditions: [{a: sr-hyper, b: sr-vit}]
  - statement: Attention over depth makes no difference to a classifier
    source: Practitioners' argument
    conditions: [{a: attending, relation: same, b: vit}]
  - statement: Attention over depth helps super-resolution
    source: Practitioners' argument
    conditions: [{a: sr-attending, b: sr-vit}]
