description: Do residuals help a 20-layer 3D net, and how does it compare with a U-Net of equal FLOPs?
arms:
  highresnet: {model: highresnet}
  highresnet-plain: {model: highresnet-plain}
  unet: {model: unet, match: {arm: highresnet, on: flops}}
scales:
  cpu: {base: {track: hippocampus-short, model.width: 8}}
  quick: {base: {track: phantoms-tiny, model.width: 2}}
  gpu: {base: {track: hippocampus-long}}
claims:
  - statement: Residual connections help HighResNet
    source: Li 2017
    conditions: [{a: highresnet, b: highresnet-plain}]
  - statement: At equal compute, HighResNet is no worse than a U-Net
    source: Li 2017
    conditions: [{a: highresnet, relation: no-worse, b: unet}]
