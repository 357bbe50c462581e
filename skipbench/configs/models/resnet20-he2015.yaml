description: resnet20 with the recipe of He 2015, section 4.2, for the track cifar10-he2015
extends: resnet20
recipe: {nesterov: false, weight_decay: 1e-4, decay: all, schedule: steps, warmup: 0, norm_group: 64}
