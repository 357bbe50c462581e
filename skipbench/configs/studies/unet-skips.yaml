description: Do a U-Net's long skips bring back resolution, and do its short skips matter?
base: {model: unet-add}
arms:
  both: {}
  long-only: {model.short: none}
  short-only: {model.long: none}
  neither: {model.short: none, model.long: none}
probes: {boundary: boundary}
scales:
  cpu: {base: {track: hippocampus}}
  quick: {base: {track: phantoms-tiny, model.width: 4, model.depth: 3}}
  gpu: {base: {track: hippocampus-long, model.width: 32}}
published:
  - nnU-Net reports Dice 0.8975 and 0.8807 over its five folds, split by case (as quoted by MONAI's tutorials).
claims:
  - statement: Long skips improve the segmentation, and its surfaces
    source: Ronneberger 2015
    conditions:
      - {a: both, b: short-only}
      - {a: both, b: short-only, metric: test_surface_dice}
  - statement: Long skips mend errors next to boundaries
    source: Ronneberger 2015
    conditions: [{a: both, relation: lower, b: short-only, metric: boundary.near, margin: 0.01}]
  - statement: Short skips help on top of long ones
    source: Drozdzal 2016
    conditions: [{a: both, b: long-only}]
