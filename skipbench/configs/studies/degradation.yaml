description: Do deeper plain nets reach a worse training error, while residual nets do not?
arms:
  resnet20: {model: resnet20}
  resnet20-plain: {model: resnet20-plain}
  resnet56: {model: resnet56}
  resnet56-plain: {model: resnet56-plain}
seeds: [0, 1, 2]
scales:
  cpu: {base: {track: cifar10-1epoch}}
  quick: {base: {track: shapes-tiny, recipe.batch: 32, model.width: 8}}
  gpu: {base: {track: cifar10-30epochs}}
  paper:
    faithful: true
    base:
      track: cifar10-he2015
      recipe: {nesterov: false, weight_decay: 1e-4, decay: all, schedule: steps, warmup: 0, norm_group: 64}
    more_arms:
      resnet110: {model: resnet110, recipe.warmup: 0.00625}
      resnet110-plain: {model: resnet110-plain, recipe.warmup: 0.00625}
published:
  - >-
    He 2015, table 6, gives test errors of 8.75 % for ResNet-20 and 6.97 % for ResNet-56 after 64,000 steps (as quoted
    by akamaster/pytorch_resnet_cifar10). Its plain nets appear only as curves.
claims:
  - statement: A deeper plain net reaches a worse training error
    source: He 2015
    conditions:
      - {a: resnet20-plain, relation: better, b: resnet56-plain, metric: train_accuracy}
  - statement: A deeper residual net reaches a training error that is no worse
    source: He 2015
    conditions:
      - {a: resnet56, relation: no-worse, b: resnet20, metric: train_accuracy}
  - statement: The gain from skips grows with depth
    source: He 2015
    conditions:
      - {a: [resnet56, resnet56-plain], relation: better, b: [resnet20, resnet20-plain]}
