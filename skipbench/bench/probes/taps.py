"""Watching a network's merges, in the order in which they run."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from skipbench.bench.probes.subject import Refused, Subject
from skipbench.models import Join, Stream

DEPTH = "merge, from input to output"


def joins_in_order(subject: Subject) -> list[Join]:
    order: list[Join] = []
    network = subject.network
    hooks = [
        join.register_forward_pre_hook(lambda join, _: order.append(join))
        for join in network.modules()
        if isinstance(join, Join)
    ]
    was_training = network.training
    with torch.no_grad():
        network.eval()(subject.batch(2)[0])
    network.train(was_training)
    for hook in hooks:
        hook.remove()
    if not order:
        raise Refused("the network has no joins, and probes look through those")
    return order


def streams_by_depth(subject: Subject, inputs: Tensor, reduce: Callable[[Tensor], Tensor]) -> list[Tensor]:
    """`reduce` of the stream as (N, channels, *grid): where it first meets a join, then after each merge."""
    network, joins, rank = subject.frozen(), joins_in_order(subject), inputs.ndim - 2
    found: list[Tensor] = []

    def keep(join: nn.Module, arguments: tuple[Stream, Tensor], merged: Stream) -> None:
        assert isinstance(join, Join)
        entering = [] if found else [arguments[0][-1] if arguments[0] else arguments[1]]
        found.extend(reduce(_on_grid(x.float(), join.site.axis, rank)) for x in (*entering, merged[-1]))

    hooks = [join.register_forward_hook(keep) for join in dict.fromkeys(joins)]
    with torch.no_grad():
        network(inputs)
    for hook in hooks:
        hook.remove()
    return found


def _on_grid(x: Tensor, axis: int, rank: int) -> Tensor:
    x = x.movedim(axis, 1)
    if x.ndim == rank + 2:
        return x
    # Tokens, perhaps after a class token. Only a square grid can be told from their number.
    side = round(x.shape[2] ** (1 / rank))
    if x.shape[2] - side**rank not in (0, 1):
        raise Refused("its tokens do not form a square grid")
    return x[..., -(side**rank) :].unflatten(2, [side] * rank)


def pooled(x: Tensor, side: int) -> Tensor:
    return F.interpolate(x, [min(side, each) for each in x.shape[2:]], mode="area")


def size(*tensors: Tensor | None) -> float:
    # In fp64: the squares of a vanishing or exploding gradient leave fp32's range.
    return sum(float(each.detach().double().square().sum()) for each in tensors if each is not None) ** 0.5


def over(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else float("nan")
