description: shapes-tiny with 9,600 samples, which transformers need
extends: shapes-tiny
samples: 9600
