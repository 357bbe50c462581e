description: Do a ViT and a ConvNet tie at equal FLOPs? The paper's scale is far beyond this one's.
arms:
  resnet20: {model: resnet20}
  vit: {model: vit, match: {arm: resnet20, on: flops}}
seeds: [0, 1, 2, 3, 4]
scales:
  cpu: {base: {track: cifar10-16px}, arms: {vit: {model.patch: 2}}}
  quick: {base: {track: shapes-short, recipe.batch: 32}, arms: {resnet20: {model.width: 4}, vit: {model: vit-tiny}}, seeds: [0, 1, 2]}
  gpu: {base: {track: cifar10-30epochs}}
published:
  - Smith 2023, after pre-training on JFT-4B, finds 90.3 % on ImageNet for NFNet-F7+ and 90.2 % for ViT-g/14 at like compute.
claims:
  - statement: At equal compute, a ViT and a ConvNet score the same
    source: Smith 2023
    conditions: [{a: vit, relation: same, b: resnet20}]
