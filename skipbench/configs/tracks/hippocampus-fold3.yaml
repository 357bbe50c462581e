description: Decathlon task 4 on nnU-Net's fold 3, which is split by case
extends: hippocampus
data: {fold: 3}
samples: 4000
seeds: [0]
