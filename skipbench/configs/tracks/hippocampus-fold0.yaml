description: Decathlon task 4 on nnU-Net's fold 0, which is split by case
extends: hippocampus
data: {fold: 0}
samples: 4000
seeds: [0]
