"""A network's size and wiring, found by following one example through its merges."""

from dataclasses import dataclass
from itertools import groupby

import torch
from torch import nn

from skipbench.bench.report.records import Wire
from skipbench.bench.training.cost import count_flops, count_parameters
from skipbench.configs import plugins
from skipbench.configs.entries import Entry
from skipbench.configs.joins import CustomJoin
from skipbench.configs.tracks import Shape
from skipbench.models import Join, Stream, build_network


@dataclass(frozen=True)
class Description:
    parameters: int
    flops: int
    wiring: tuple[Wire, ...]


def describe_entry(entry: Entry) -> Description:
    shape = entry.track.shape
    network = build_network(entry.model, shape)
    with plugins.blamed_on(*entry.plugins):
        return Description(count_parameters(network), count_flops(network, shape), trace_wiring(network, shape))


def trace_wiring(network: nn.Module, shape: Shape) -> tuple[Wire, ...]:
    merges: list[tuple[str, ...]] = []
    hooks = []
    for name, module in network.named_modules():
        if isinstance(module, Join):
            place, kind = name.removesuffix(".join"), _kind(module)

            def note(_: nn.Module, terms: tuple[Stream, Stream], place: str = place, kind: str = kind) -> None:
                merges.append((place, kind, _shapes(terms[0]), _shapes(terms[1])))

            hooks.append(module.merge.register_forward_pre_hook(note))
    was_training = network.training
    with torch.no_grad():
        network.eval()(next(network.parameters()).new_zeros(1, shape.channels, *shape.grid))
    network.train(was_training)
    for hook in hooks:
        hook.remove()
    alike = [list(group) for _, group in groupby(merges, key=lambda merge: merge[1:])]
    return tuple(Wire(place=g[0][0], count=len(g), join=g[0][1], skip=g[0][2], branch=g[0][3]) for g in alike)


def _kind(join: Join) -> str:
    spec = getattr(join, "spec", None)
    if spec is None or isinstance(spec, CustomJoin):
        return type(join).__name__
    settings = ", ".join(
        f"{key} {value}" for key, value in spec.model_dump(exclude={"kind"}, exclude_none=True).items()
    )
    return f"{spec.kind} ({settings})" if settings else spec.kind


def _shapes(stream: Stream) -> str:
    runs = [(shape, len(list(same))) for shape, same in groupby("x".join(map(str, x.shape[1:])) for x in stream)]
    return ", ".join(shape if count == 1 else f"{count} of {shape}" for shape, count in runs) or "nothing"
