"""CIFAR ResNets (He 2015), with the activation orders of He 2016."""

from torch import nn

from skipbench.configs.families import Order, ResNet
from skipbench.configs.tracks import Shape
from skipbench.models.joins import Site, make_join
from skipbench.models.layers import PaddedShortcut, Parts
from skipbench.models.network import Chain
from skipbench.models.stack import Stack, Unit

# Before the first conv, after the last conv, and after the join: N is a norm and R a ReLU.
# Between two convs there is always N R.
ORDERS: dict[Order, tuple[str, str, str]] = {
    "original": ("", "N", "R"),
    "norm-after-add": ("", "", "NR"),
    "relu-before-add": ("", "NR", ""),
    "relu-preactivation": ("R", "N", ""),
    "preactivation": ("NR", "", ""),
}


def build_resnet(spec: ResNet, shape: Shape) -> Chain:
    parts = Parts(spec, shape)
    expansion, convs = (4, 3) if spec.block == "bottleneck" else (1, 2)
    per_stage = (spec.depth - 2) // (3 * convs)
    count = 3 * per_stage
    units, reads = [], spec.width
    for index in range(count):
        stage, place = divmod(index, per_stage)
        # Dense outputs need every position, so those nets keep the input's resolution.
        stride = 2 if stage and not place and shape.head == "label" else 1
        inner = spec.width * 2**stage
        units.append(_unit(spec, parts, reads, inner, stride, Site(inner * expansion, 1, index, count)))
        reads = inner * expansion
    stem = nn.Sequential(parts.conv(shape.channels, spec.width), *parts.activate(spec.width))
    closing = _layers(parts, ORDERS[spec.order][0], reads)
    return Chain(spec, stem, [Stack(units), closing], parts.head(reads))


def _unit(spec: ResNet, parts: Parts, reads: int, inner: int, stride: int, site: Site) -> Unit:
    before, last, after = ORDERS[spec.order]
    if spec.block == "basic":
        convs = [parts.conv(reads, inner, 3, stride), parts.conv(inner, inner)]
    else:
        convs = [
            parts.conv(reads, inner, 1),
            parts.conv(inner, inner, 3, stride),
            parts.conv(inner, site.width, 1),
        ]
    branch = nn.Sequential()
    # The stem has activated the first unit's input, before the paths split.
    branch.add_module("before", _layers(parts, before if site.index else "", reads))
    for number, conv in enumerate(convs, 1):
        branch.add_module(f"conv{number}", conv)
        is_last = number == len(convs)
        branch.add_module(f"then{number}", _layers(parts, last, site.width) if is_last else _layers(parts, "NR", inner))
    branch.add_module("regularise", nn.Sequential(*parts.regularisers(site.index, site.count)))
    return Unit(
        branch,
        make_join(spec.short, site),
        shortcut=_shortcut(spec, parts, reads, site.width, stride),
        after=_layers(parts, after, site.width) if after else None,
        head=parts.side_head(site.width) if site.index < site.count - 1 else None,
        recompute=spec.recompute,
    )


def _shortcut(spec: ResNet, parts: Parts, reads: int, width: int, stride: int) -> nn.Module | None:
    if reads == width and stride == 1:
        return None
    if spec.shortcut == "A":
        return PaddedShortcut(width - reads, stride)
    has_norm = "N" in ORDERS[spec.order][1]
    return nn.Sequential(parts.conv(reads, width, 1, stride), _layers(parts, "N" if has_norm else "", width))


def _layers(parts: Parts, letters: str, width: int) -> nn.Sequential:
    if letters == "NR":
        return nn.Sequential(*parts.activate(width))
    return nn.Sequential(*[parts.norm(width) if letter == "N" else nn.ReLU() for letter in letters])
