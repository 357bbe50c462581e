description: hippocampus with 240 patches, for full-resolution nets on a CPU
extends: hippocampus
samples: 240
