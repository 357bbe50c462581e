description: Decathlon task 4, 260 T1 crops split by subject, 1,400 patches
data: hippocampus
task: {kind: segmentation, patch: [32, 48, 32]}
samples: 1400
