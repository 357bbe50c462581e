description: Decathlon task 4 on nnU-Net's fold 1, which is split by case
extends: hippocampus
data: {fold: 1}
samples: 4000
seeds: [0]
