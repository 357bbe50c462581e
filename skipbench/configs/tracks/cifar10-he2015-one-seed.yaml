description: cifar10-he2015 with a single seed, as in the paper's table
extends: cifar10-he2015
seeds: [0]
