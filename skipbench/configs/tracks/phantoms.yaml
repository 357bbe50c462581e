description: Generated MRI-like heads of 48 x 48 x 48 voxels with five labels; needs no download
data: phantoms
task: {kind: segmentation, patch: [24, 24, 24], foreground: 0.66, tolerance_mm: 4, mirror: [0]}
samples: 800
