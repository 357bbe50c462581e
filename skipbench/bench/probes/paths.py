"""The gradient by path length (Veit 2016): back through k random branches and past the others, times C(n, k)."""

import math
from statistics import fmean

import torch
from torch import Tensor

from skipbench.bench.probes.subject import Finding, Refused, Subject, lines
from skipbench.bench.probes.taps import joins_in_order, over, size
from skipbench.configs.probes import Paths
from skipbench.models import Join, Stream


def measure(subject: Subject, spec: Paths) -> Finding:
    network = subject.frozen()
    joins = [join for join in dict.fromkeys(joins_in_order(subject)) if join.sums and join.true_gradient]
    if not joins:
        raise Refused("without summed skips there are no paths of different lengths")
    taken: set[Join] = set()

    def attach(join: Join) -> None:
        def gated(x: Tensor, is_branch: bool) -> Tensor:
            alias = x.view_as(x)
            alias.register_hook(lambda gradient: gradient * ((join in taken) == is_branch))
            return alias

        def split(_: object, terms: tuple[Stream, Stream]) -> tuple[Stream, Stream]:
            return tuple(gated(x, False) for x in terms[0]), tuple(gated(y, True) for y in terms[1])

        join.merge.register_forward_pre_hook(split)

    for join in joins:
        attach(join)
    inputs, targets = subject.batch(spec.examples)
    loss, depth = subject.task.loss(network(inputs.requires_grad_()), targets), len(joins)

    def through(count: int) -> float:
        taken.clear()
        taken.update(joins[n] for n in torch.randperm(depth)[:count])
        return size(torch.autograd.grad(loss, inputs, retain_graph=True)[0])

    lengths = range(depth + 1)
    one_path = [fmean(through(count) for _ in range(spec.draws)) for count in lengths]
    paths = [math.comb(depth, count) / 2**depth for count in lengths]
    weighted = [norm * number for norm, number in zip(one_path, paths, strict=True)]
    shares = [over(each, sum(weighted)) for each in weighted]
    values = {"length": sum(k * shares[k] for k in lengths) / depth, "long": sum(shares[math.ceil(depth / 2) :])}
    return Finding(
        values,
        [
            lines("branches on the path", "gradient along one path", lengths, {"": one_path}, "y"),
            lines("branches on the path", "share", lengths, {"of the gradient": shares, "of the paths": paths}),
        ],
    )
