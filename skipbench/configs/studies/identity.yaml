description: Are nonlinear nets bad at learning the identity, and is keeping it what skips are for?
arms:
  copy8: {model: srresnet, track: cifar10-identity, model.width: 4}
  copy8-plain: {model: srresnet-plain, track: cifar10-identity, model.width: 4}
  copy20: {model: srresnet, track: cifar10-identity, model.width: 4, model.depth: 20}
  copy20-plain: {model: srresnet-plain, track: cifar10-identity, model.width: 4, model.depth: 20}
  resnet56: {model: resnet56, track: cifar10-16px}
  resnet56-plain: {model: resnet56-plain, track: cifar10-16px}
  plain-from-identity: {model: resnet56-plain, track: cifar10-16px, model.init: identity}
scales:
  cpu: {}
  quick:
    base: {recipe.batch: 32}
    arms:
      copy8: &copying {track: shapes-tiny-identity}
      copy8-plain: *copying
      copy20: *copying
      copy20-plain: *copying
      resnet56: &labelling {track: shapes-tiny, model.width: 8}
      resnet56-plain: *labelling
      plain-from-identity: *labelling
  gpu:
    arms:
      resnet56: &longer {track: cifar10-30epochs}
      resnet56-plain: *longer
      plain-from-identity: *longer
claims:
  - statement: A plain net fits f(x) = x worse than a residual one, and the gap grows with depth
    source: He 2015
    conditions:
      - {a: copy20, b: copy20-plain}
      - {a: [copy20, copy20-plain], b: [copy8, copy8-plain]}
  - statement: Starting a plain net near the identity helps it
    source: Zagoruyko 2017
    conditions:
      - {a: plain-from-identity, b: resnet56-plain}
  - statement: Starting near the identity does all that skips do
    source: Practitioners' argument
    conditions:
      - {a: plain-from-identity, relation: no-worse, b: resnet56}
