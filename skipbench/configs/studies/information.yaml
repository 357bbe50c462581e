description: Does information fade so slowly that short skips cannot be there to save it?
arms:
  resnet56: {model: resnet56}
  resnet56-plain: {model: resnet56-plain}
probes:
  linear: {kind: linear, examples: 1000}
  cka: cka
scales:
  cpu: {base: {track: cifar10}}
  quick: {base: {track: shapes-tiny, recipe.batch: 32, model.width: 8}, probes: {linear: {kind: linear, examples: 200}}}
  gpu: {base: {track: cifar10-30epochs}}
claims:
  - statement: Without skips, the stream still changes little from one block to the next
    source: Practitioners' argument
    conditions:
      - {a: resnet56-plain, relation: higher, value: 0.8, metric: cka.neighbours}
  - statement: Halfway up, as much of the input can be read without skips as with them
    source: Practitioners' argument
    conditions:
      - {a: resnet56-plain, relation: no-worse, b: resnet56, metric: linear.input_middle}
  - statement: With skips, more of the stream is still the embedding
    source: Practitioners' argument
    conditions:
      - {a: resnet56, relation: higher, b: resnet56-plain, metric: cka.embedding}
