description: Parallel blocks, attention-only fine-tuning and the hMLP stem.
base: {model: vit}
arms:
  sequential: {}
  parallel: {model.depth: 3, model.parallel: 2}
  hmlp: {model.stem: hmlp}
  tune-all: &tuned {from: sequential, track: cifar10-1epoch, track.data.size: 48, recipe.learning_rate: 2e-4}
  tune-attention: {<<: *tuned, recipe.train_only: attention}
scales:
  cpu: {base: {track: cifar10, model.width: 72}}
  quick:
    base: {model: vit-tiny, track: shapes-short}
    arms:
      tune-all: &larger {track: shapes-tiny, track.data.size: 24, track.samples: 640}
      tune-attention: *larger
  gpu: {base: {track: cifar10-30epochs}}
published:
  - >-
    Touvron 2022, ImageNet, sequential against two parallel branches: ViT-B at 36 blocks 82.9 and 83.4 %, but at
    12 blocks 82.1 and 80.9 %.
claims:
  - statement: Parallel blocks match sequential ones
    source: Touvron 2022
    conditions: [{a: parallel, relation: no-worse, b: sequential}]
  - statement: Fine-tuning attention alone is enough for a new resolution
    source: Touvron 2022
    conditions: [{a: tune-attention, relation: no-worse, b: tune-all}]
  - statement: An hMLP stem is at least as good as a linear one
    source: Touvron 2022
    conditions: [{a: hmlp, relation: no-worse, b: sequential}]
