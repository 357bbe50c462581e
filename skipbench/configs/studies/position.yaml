description: Does adding the position lose anything against concatenating it, at equal width?
base: {model: vit}
arms:
  none: {model.position: none, probes: [linear]}
  add-learned: {probes: [linear]}
  concat-learned: {model.position: concat, probes: [linear]}
  add-sinusoidal: {model.position_code: sinusoidal}
  concat-sinusoidal: {model.position: concat, model.position_code: sinusoidal, probes: [linear]}
seeds: [0, 1, 2, 3, 4]
probes: {linear: linear, channels: positions}
scales:
  cpu: {base: {track: cifar10, model.width: 72}}
  quick: {base: {model: vit-tiny, track: shapes-short}, seeds: [0, 1, 2]}
  gpu: {base: {track: cifar10-30epochs}}
published:
  - Zhou 2024 reports gains of 0.1 to 0.5 points from concatenating learned positions, without error bars.
claims:
  - statement: A position code helps at all
    source: The experiment's premise
    conditions: [{a: add-learned, b: none}]
  - statement: Adding the position loses nothing against concatenating it
    source: Practitioners' argument
    conditions:
      - {a: add-learned, relation: no-worse, b: concat-learned}
      - {a: add-sinusoidal, relation: no-worse, b: concat-sinusoidal}
  - statement: After the sum, position and content can both still be read linearly
    source: Practitioners' argument
    conditions:
      - {a: add-sinusoidal, relation: higher, value: 0.9, metric: linear.position_first}
      - {a: add-sinusoidal, relation: higher, value: 0.9, metric: linear.input_first}
  - statement: The content moves to the channels where the sinusoid is flat
    source: Practitioners' argument
    conditions: [{a: add-sinusoidal, relation: higher, value: 0.55, metric: channels.flat_share}]
