description: Does a residual net work as many short paths, or does the gradient travel the whole way?
arms:
  resnet: {model: resnet56}
  plain: {model: resnet56-plain, probes: [lesions]}
  vit: {model: vit}
probes: {lesions: lesions, paths: paths, sizes: sizes}
scales:
  cpu: {base: {track: cifar10}}
  quick: {base: {track: shapes-tiny, recipe.batch: 32, model.width: 8}, arms: {vit: {model: vit-tiny, track: shapes-short, model.width: 24}}}
  gpu: {base: {track: cifar10-30epochs}}
  # The recipe is the paper's for the ResNets; it has no ViT.
  paper:
    faithful: true
    base: {track: cifar10-he2015}
    arms:
      resnet: {model: resnet110-he2016, model.order: preactivation}
      plain: {model: resnet110-he2016, model.order: preactivation, model.short: none}
published:
  - >-
    Veit 2016, pre-activation ResNet-110: only the downsampling blocks matter singly, and nearly all the gradient
    comes from paths through 5 to 17 of the 54 blocks.
claims:
  - statement: A residual net survives the loss of a block better than a plain net does
    source: Veit 2016
    conditions: [{a: plain, relation: higher, b: resnet, metric: lesions.one}]
  - statement: A ViT loses under five points without a typical sublayer
    source: Veit 2016, carried over
    conditions: [{a: vit, relation: lower, value: 5, metric: lesions.one}]
  - statement: Most of a ResNet's gradient comes through fewer than half of its blocks
    source: Veit 2016
    conditions: [{a: resnet, relation: lower, value: 0.5, metric: paths.long}]
