description: Generated pictures of upright, bright outlines, 1,600 samples; for demonstrations
extends: shapes
data: {easy: true, train: 1600, validation: 100, test: 200}
samples: 1600
