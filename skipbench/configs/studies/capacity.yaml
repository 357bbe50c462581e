description: Do skips change what a net can represent, or only what it finds?
arms:
  resnet20: {model: resnet20}
  resnet20-plain: {model: resnet20-plain, probes: [level]}
seeds: [0, 1, 2, 3, 4]
probes:
  rewrite: rewrite
  # The plain net ends near 1.3 at the cpu scale, and both arms must reach the level.
  level: {kind: at-loss, loss: 1.4}
scales:
  cpu: {base: {track: cifar10-16px}}
  quick:
    base: {track: shapes-tiny, recipe.batch: 32, model.width: 8}
    seeds: [0, 1, 2]
    probes: {level: {kind: at-loss, loss: 2.15}, rewrite: {kind: rewrite, steps: 20}}
  gpu: {base: {track: cifar10-30epochs}, probes: {level: {kind: at-loss, loss: 0.4}}}
claims:
  - statement: A plain net a few times the size computes exactly what a trained ResNet does
    source: Practitioners' argument
    conditions:
      - {a: resnet20, relation: lower, value: 0.001, metric: rewrite.error}
      - {a: resnet20, relation: lower, value: 4, metric: rewrite.width}
  - statement: That plain net can go on training without losing its score
    source: Practitioners' argument
    conditions:
      - {a: resnet20, relation: no-worse, value: 0, metric: rewrite.gain}
  - statement: "Skips add no useful bias: at equal training loss, the held-out score is the same"
    source: Practitioners' argument
    conditions:
      - {a: resnet20, relation: same, b: resnet20-plain, metric: level.score}
