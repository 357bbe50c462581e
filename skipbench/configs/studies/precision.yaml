description: Does vanishing matter only because floats are short? The weights themselves are held in each type.
base:
  model: resnet32
  model.width: 4
  model.norm: none
  model.init: torch
  recipe: {learning_rate: 0.1, clip_norm: 1, weight_decay: 0}
arms:
  plain-fp16: {model.short: none, recipe.precision: fp16-true, probes: []}
  plain-bf16: {model.short: none, recipe.precision: bf16-true, probes: []}
  plain-fp32: {model.short: none, recipe.precision: fp32, probes: []}
  plain-fp64: {model.short: none, recipe.precision: fp64}
  residual-fp16: {recipe.precision: fp16-true, probes: []}
  residual-bf16: {recipe.precision: bf16-true, probes: []}
  residual-fp32: {recipe.precision: fp32, probes: []}
  residual-fp64: {recipe.precision: fp64}
probes:
  start: {kind: gradients, at: init}
  rounding: {kind: rounding, at: init}
scales:
  cpu: {base: {track: cifar10-8px}}
  quick: {base: {track: shapes-tiny, track.data.size: 8, track.samples: 3200, recipe.batch: 16}}
  gpu: {base: {track: cifar10, model.width: 16}}
claims:
  - statement: This plain net's gradients vanish, so that fp32 loses updates which fp64 keeps
    source: The experiment's premise
    conditions:
      - {a: plain-fp64, relation: lower, value: 0.001, metric: start.first_over_last}
      - {a: plain-fp64, relation: higher, b: residual-fp64, metric: rounding.updates_lost_fp32}
  - statement: In fp64 the plain net closes the gap to its residual twin
    source: Practitioners' argument
    conditions:
      - {a: plain-fp64, relation: no-worse, b: residual-fp64}
