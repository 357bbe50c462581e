description: Do long skips make 3D and 4D volumes too costly? Bytes are counted, so nothing is trained.
train: false
base: {track: phantoms, recipe.batch: 1}
arms:
  unet: {model: unet}
  unet-plain: {model: unet-plain}
  unet-recomputed: {model: unet, model.recompute: true}
  # On a CPU there is nowhere to offload to, so this equals unet there.
  unet-offloaded: {model: unet, model.offload: true}
  unet-4d: {model: unet, track.data.time_points: 8}
  densenet: {model: densenet3d}
  densenet-plain: {model: densenet3d-plain}
  densenet-recomputed: {model: densenet3d, model.recompute: true}
  highresnet: {model: highresnet}
  highresnet-plain: {model: highresnet-plain}
seeds: [0]
probes: {memory: {kind: memory, zooms: [1, 2, 2.67]}}
scales:
  cpu: {}
  quick: {base: {track: phantoms-tiny}, probes: {memory: {kind: memory, zooms: [1, 1.5]}}}
  gpu: {probes: {memory: {kind: memory, zooms: [1.33, 2.67, 5.33]}}}
published:
  - Pleiss 2017's recomputation takes DenseNet-BC-100 from 2.863 GB to 1.605 GB, and from 0.165 s to 0.207 s a step.
claims:
  - statement: Long skips at least double the memory that training a U-Net takes
    source: Practitioners' argument
    conditions: [{a: unet, relation: higher, b: unet-plain, metric: memory.training}]
  - statement: In inference, over a tenth of a U-Net's memory is held only for skips
    source: Practitioners' argument
    conditions: [{a: unet, relation: higher, value: 0.1, metric: memory.skips_inference}]
  - statement: HighResNet trains in less memory than a U-Net
    source: Practitioners' argument
    conditions: [{a: highresnet, relation: lower, b: unet, metric: memory.training, margin: 1}]
  - statement: Recomputation saves a 3D DenseNet a third of its memory or more
    source: Pleiss 2017
    conditions: [{a: densenet-recomputed, relation: lower, b: densenet, metric: memory.training, margin: 1.5}]
