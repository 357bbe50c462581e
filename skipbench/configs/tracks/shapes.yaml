description: Generated 16 x 16 pictures of ten outlines among clutter; needs no download
data: shapes
task: {kind: classification, shift: 2}
samples: 25600
