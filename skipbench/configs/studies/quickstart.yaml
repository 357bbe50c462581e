description: Plain against residual, shallow and deep, on generated pictures. A first verdict in minutes.
base: {model: resnet20, model.width: 8, recipe.batch: 64}
arms:
  resnet8: {model.depth: 8}
  plain8: {model.depth: 8, model.short: none}
  resnet38: {model.depth: 38}
  plain38: {model.depth: 38, model.short: none}
seeds: [0, 1, 2]
scales:
  quick: {base: {track: shapes}}
claims:
  - statement: Skips help a deep net
    source: He 2015
    conditions:
      - {a: resnet38, relation: better, b: plain38}
  - statement: Without skips, a deeper net fits its own training data worse
    source: He 2015
    conditions:
      - {a: plain8, relation: better, b: plain38, metric: train_accuracy}
