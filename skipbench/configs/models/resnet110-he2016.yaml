description: resnet110 with the recipe of He 2016, which adds 400 steps of warm-up
extends: resnet20-he2015
model: {depth: 110}
recipe: {warmup: 0.00625}
