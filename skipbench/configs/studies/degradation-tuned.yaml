description: Does the deep plain net still lose when both nets get the same learning-rate search?
arms:
  resnet56: {model: resnet56}
  resnet56-plain: {model: resnet56-plain}
search: {grid: {recipe.learning_rate: [0.01, 0.1, 0.4]}}
scales:
  cpu: {base: {track: cifar10-16px}}
  quick: {base: {track: shapes-tiny, recipe.batch: 32, model.width: 8}}
  gpu: {base: {track: cifar10-30epochs}}
claims:
  - statement: With equal tuning, the deep plain net still reaches a worse training error
    source: He 2015
    conditions:
      - {a: resnet56, b: resnet56-plain, metric: train_accuracy}
