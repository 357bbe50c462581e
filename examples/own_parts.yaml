description: A model, a join and a DataModule from the files beside this one.
base:
  model: {family: custom, source: "own_model.py:DeepMlp", options: {depth: 12}}
  recipe: {optimizer: adamw, learning_rate: 1e-3, batch: 32}
  track:
    name: waves
    data: {kind: custom, source: "own_data.py:Waves", options: {noise: 1.5}}
    samples: 3200
arms:
  residual: {model.short: add}
  plain: {model.short: none}
  orthogonal: {model.short: {kind: custom, source: "own_join.py:Orthogonal"}}
probes:
  start: {kind: gradients, at: init}
claims:
  - statement: Skips help a deep MLP
    conditions: [{a: residual, b: plain}]
