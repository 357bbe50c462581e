description: Do a ViT's tokens collapse without skips, and which skip matters more?
base: {model: vit}
arms:
  both: {}
  attention-only: {model.mlp_skip: none}
  mlp-only: {model.attention_skip: none}
  neither: {model.short: none}
probes:
  start: {kind: collapse, at: init}
  end: collapse
scales:
  cpu: {base: {track: cifar10, model.width: 72}}
  quick: {base: {model: vit-tiny, track: shapes-short}}
  gpu: {base: {track: cifar10-30epochs}}
published:
  - >-
    Ji 2025 (Always Skip Attention), ViT-Tiny on CIFAR-10, at second hand: about 92 % with both skips, 90 % without
    the MLP's, 70 % without attention's.
claims:
  - statement: Without skips, an untrained ViT's tokens collapse
    source: Dong 2021
    conditions: [{a: neither, relation: lower, b: both, metric: start.diversity}]
  - statement: Training does not undo the collapse
    source: Dong 2021
    conditions: [{a: neither, relation: lower, b: both, metric: end.diversity}]
  - statement: Attention's skip matters more than the MLP's
    source: Ji 2025
    conditions: [{a: attention-only, b: mlp-only}]
