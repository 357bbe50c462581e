description: Do skips prevent vanishing gradients, or make gradients better conditioned?
base: {model: resnet56}
arms:
  residual: {}
  plain: {model.short: none}
  # PyTorch's own initialisation shrinks the signal in each layer, as the nets of the vanishing-gradient story did.
  normless: {model.norm: none, model.init: torch, recipe.learning_rate: 0.01, probes: [start]}
  normless-plain: {model.norm: none, model.init: torch, recipe.learning_rate: 0.01, model.short: none, probes: [start]}
probes:
  start: {kind: gradients, at: init}
  early: {kind: gradients, at: 0.1}
  shattering: {kind: shattering, at: init}
  curvature: {kind: hessian, draws: 5}
  surface: {kind: surface, points: 9}
scales:
  cpu: {base: {track: cifar10-16px}}
  quick:
    base: {track: shapes-tiny, recipe.batch: 32, model.width: 8, model.depth: 32}
    probes:
      curvature: {kind: hessian, examples: 16, draws: 3}
      surface: {kind: surface, examples: 32, points: 7}
  gpu: {base: {track: cifar10-30epochs}}
published:
  - He 2015 checked the gradient norms of its plain nets with BatchNorm, and rejects vanishing as the cause of degradation.
  - Yang 2019 finds that at initialisation a plain BatchNorm net's gradients grow exponentially with depth.
claims:
  - statement: Without norms, a deep plain net's gradients vanish, and skips prevent it
    source: Common account
    conditions:
      - {a: normless-plain, relation: lower, value: 0.001, metric: start.first_over_last}
      - {a: normless, relation: higher, value: 0.001, metric: start.first_over_last}
  - statement: With BatchNorm too, a deep plain net's gradients vanish
    source: Common account
    conditions:
      - {a: plain, relation: lower, b: residual, metric: start.first_over_last}
  - statement: With BatchNorm, a deep plain net's gradients explode instead
    source: Yang 2019
    conditions:
      - {a: plain, relation: higher, b: residual, metric: start.first_over_last}
  - statement: Skips keep gradients from shattering
    source: Balduzzi 2017
    conditions:
      - {a: residual, relation: higher, b: plain, metric: shattering.similarity}
  - statement: Skips lead to a less sharply curved loss
    source: Li 2018
    conditions:
      - {a: residual, relation: lower, b: plain, metric: curvature.top}
