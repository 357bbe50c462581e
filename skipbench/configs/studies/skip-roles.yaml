description: Do short skips carry gradient, and long skips information?
arms:
  resnet: &resnet {model: resnet56, track: cifar10-16px}
  resnet-none: {<<: *resnet, model.short: none}
  resnet-supervised: {<<: *resnet, model.short: none, model.deep_supervision: 1}
  resnet-forward-only: {<<: *resnet, model.short: forward-only}
  resnet-backward-only: {<<: *resnet, model.short: backward-only}
  unet: &unet {model: unet-add, model.short: none, track: hippocampus}
  unet-none: {<<: *unet, model.long: none}
  unet-supervised: {<<: *unet, model.long: none, model.deep_supervision: 1}
  unet-low-pass: {<<: *unet, model.long: low-pass}
  unet-forward-only: {<<: *unet, model.long: forward-only}
  unet-backward-only: {<<: *unet, model.long: backward-only}
# A multiple of each arm's own rate, since the ResNet has SGD and the U-Net AdamW.
search: {grid: {recipe.rate_factor: [0.3, 1]}}
probes: {start: {kind: gradients, at: init}}
scales:
  cpu: {}
  quick:
    base: {model.width: 4}
    arms:
      resnet: &pictures {track: shapes-tiny, recipe.batch: 32, model.depth: 20, model.width: 8}
      resnet-none: *pictures
      resnet-supervised: *pictures
      resnet-forward-only: *pictures
      resnet-backward-only: *pictures
      unet: &heads {track: phantoms-tiny, model.depth: 3}
      unet-none: *heads
      unet-supervised: *heads
      unet-low-pass: *heads
      unet-forward-only: *heads
      unet-backward-only: *heads
  gpu:
    arms:
      resnet: &cifar {track: cifar10-30epochs}
      resnet-none: *cifar
      resnet-supervised: *cifar
      resnet-forward-only: *cifar
      resnet-backward-only: *cifar
      unet: &mri {track: hippocampus-long}
      unet-none: *mri
      unet-supervised: *mri
      unet-low-pass: *mri
      unet-forward-only: *mri
      unet-backward-only: *mri
claims:
  - statement: "Short skips carry gradient: deep supervision, which gives gradient alone, stands in for them"
    source: Practitioners' argument
    conditions:
      - {a: resnet-supervised, b: resnet-none}
      - {a: resnet-supervised, relation: no-worse, b: resnet}
  - statement: "Long skips carry information: neither deep supervision nor a blurred skip stands in for them"
    source: Practitioners' argument
    conditions: [{a: unet, b: unet-supervised}, {a: unet, b: unet-low-pass}]
  - statement: In a ResNet, a skip's backward half is worth more than its forward half
    source: Practitioners' argument
    caveat: one-way skips train on a surrogate gradient
    conditions: [{a: resnet-backward-only, b: resnet-forward-only}]
  - statement: In a U-Net, a long skip's forward half is worth more than its backward half
    source: Practitioners' argument
    caveat: one-way skips train on a surrogate gradient
    conditions: [{a: unet-forward-only, b: unet-backward-only}]
