description: Generated pictures, 1,600 samples; only for seeing that a study works
extends: shapes
data: {train: 1600, validation: 100, test: 200}
samples: 1600
