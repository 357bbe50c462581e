description: Decathlon task 4 on nnU-Net's fold 2, which is split by case
extends: hippocampus
data: {fold: 2}
samples: 4000
seeds: [0]
