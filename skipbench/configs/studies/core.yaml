description: The leaderboard's core. What are skips worth in each family?
arms:
  resnet20: {model: resnet20}
  resnet20-plain: {model: resnet20-plain}
  resnet56: {model: resnet56}
  resnet56-plain: {model: resnet56-plain}
  densenet-bc40: {model: densenet-bc40}
  densenet-bc40-plain: {model: densenet-bc40-plain}
  vit: {model: vit}
  # Also the plain twin of every dense transformer.
  vit-plain: {model: vit-plain}
  denseformer: {model: denseformer}
  unet: {model: unet}
  unet-plain: {model: unet-plain}
  highresnet-half: {model: highresnet-half}
  highresnet-half-plain: {model: highresnet-half-plain}
scales:
  cpu:
    base: {track: cifar10}
    arms:
      unet: &mri {track: hippocampus}
      unet-plain: *mri
      highresnet-half: *mri
      highresnet-half-plain: *mri
  quick:
    base: {track: shapes-tiny, recipe.batch: 32}
    arms:
      resnet20: &narrow {model.width: 4}
      resnet20-plain: *narrow
      resnet56: *narrow
      resnet56-plain: *narrow
      densenet-bc40: {model.depth: 16}
      densenet-bc40-plain: {model.depth: 16}
      vit: &tiny {model.width: 24, model.init: torch, model.pool: token, recipe.learning_rate: 4e-3, track: shapes-short}
      vit-plain: *tiny
      denseformer: *tiny
      unet: &heads {track: phantoms-tiny, recipe.batch: 2, model.width: 2}
      unet-plain: *heads
      highresnet-half: *heads
      highresnet-half-plain: *heads
  gpu:
    base: {track: cifar10-30epochs}
    arms:
      unet: &longer {track: hippocampus-long}
      unet-plain: *longer
      highresnet-half: *longer
      highresnet-half-plain: *longer
claims:
  - statement: Skips help a ResNet of depth 20
    source: He 2015
    conditions: [{a: resnet20, b: resnet20-plain}]
  - statement: Skips help a ResNet of depth 56
    source: He 2015
    conditions: [{a: resnet56, b: resnet56-plain}]
  - statement: A DenseNet beats a chain of the same size
    source: Huang 2016
    conditions: [{a: densenet-bc40, b: densenet-bc40-plain}]
  - statement: Skips help a ViT
    source: Dong 2021
    conditions: [{a: vit, b: vit-plain}]
  - statement: Averaging over depth helps a ViT further
    source: DenseFormer, carried over
    conditions: [{a: denseformer, b: vit}]
  - statement: Skips help a U-Net
    source: Ronneberger 2015
    conditions: [{a: unet, b: unet-plain}]
  - statement: Skips help HighResNet
    source: Li 2017
    conditions: [{a: highresnet-half, b: highresnet-half-plain}]
