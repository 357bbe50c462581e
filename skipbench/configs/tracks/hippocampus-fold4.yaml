description: Decathlon task 4 on nnU-Net's fold 4, which is split by case
extends: hippocampus
data: {fold: 4}
samples: 4000
seeds: [0]
