description: Generated heads of 24 x 24 x 24 voxels, 60 patches; for demonstrations
extends: phantoms
data: {grid: [24, 24, 24], train: 3, validation: 2, test: 2}
task: {patch: [16, 16, 16], tolerance_mm: 8}
samples: 60
