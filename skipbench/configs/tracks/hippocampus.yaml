description: Decathlon task 4, 260 T1 crops split by subject, 2,000 patches
data: hippocampus
task: {kind: segmentation, patch: [32, 48, 32]}
samples: 2000
