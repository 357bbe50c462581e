description: Does a path that is clear of norms and ReLUs train best?
base: {model: resnet56}
arms:
  original: {}
  norm-after-add: {model.order: norm-after-add}
  relu-before-add: {model.order: relu-before-add}
  relu-preactivation: {model.order: relu-preactivation}
  preactivation: {model.order: preactivation}
  vit-pre-norm: {model: vit, model.width: 48, model.depth: 12}
  vit-post-norm: {model: vit, model.width: 48, model.depth: 12, model.order: post-norm}
scales:
  cpu:
    base: {track: cifar10-16px}
    arms: {vit-pre-norm: {model.patch: 2}, vit-post-norm: {model.patch: 2}}
  quick:
    base: {track: shapes-tiny, recipe.batch: 32, model.width: 8, model.depth: 20}
    arms: {vit-pre-norm: &tiny {model: vit-tiny, track: shapes-short, model.width: 24, model.depth: 6}, vit-post-norm: *tiny}
  gpu:
    base: {track: cifar10-30epochs}
    arms: {vit-pre-norm: {model.width: 192}, vit-post-norm: {model.width: 192}}
  # The recipe is the paper's for the ResNets; it has no ViT.
  paper: {faithful: true, base: {model: resnet110-he2016, track: cifar10-he2015}, seeds: [0, 1, 2, 3, 4]}
published:
  - >-
    He 2016, table 2, ResNet-110, median test error: original 6.61 %, norm after add 8.17, ReLU before add 7.84,
    ReLU-only pre-activation 6.71, full pre-activation 6.37.
claims:
  - statement: A norm on the main path hurts
    source: He 2016
    conditions: [{a: original, b: norm-after-add}]
  - statement: Full pre-activation does at least as well as every other order
    source: He 2016
    conditions:
      - {a: preactivation, relation: no-worse, b: original}
      - {a: preactivation, relation: no-worse, b: norm-after-add}
      - {a: preactivation, relation: no-worse, b: relu-before-add}
      - {a: preactivation, relation: no-worse, b: relu-preactivation}
  - statement: A pre-norm ViT trains better than a post-norm one
    source: Common account
    conditions: [{a: vit-pre-norm, b: vit-post-norm}]
