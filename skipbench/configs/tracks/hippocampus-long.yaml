description: hippocampus with 20,000 patches, for a GPU
extends: hippocampus
samples: 20000
