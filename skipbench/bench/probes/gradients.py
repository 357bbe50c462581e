"""The loss gradient's size by depth, split into what each skip and each branch hands back."""

from dataclasses import dataclass
from statistics import fmean

import torch
from torch import Tensor

from skipbench.bench.probes.subject import Finding, Subject, lines
from skipbench.bench.probes.taps import DEPTH, joins_in_order, over, size
from skipbench.configs.probes import Gradients
from skipbench.models import Join, Stream


def _alias(x: Tensor) -> Tensor:
    """A gradient taken at the stream itself would count both paths."""
    alias = x.view_as(x).requires_grad_()
    alias.retain_grad()
    return alias


@dataclass
class Tap:
    read: Tensor | None = None
    stream: Stream = ()
    skip: Stream = ()
    branch: Tensor | None = None

    def attach(self, join: Join) -> Tap:
        read = join.read

        def tapped_read(stream: Stream) -> Tensor:
            self.read = _alias(read(stream))
            return self.read

        def tapped_merge(_: object, arguments: tuple[Stream, Tensor]) -> tuple[Stream, Tensor]:
            self.stream = arguments[0]
            for x in self.stream:
                x.requires_grad_().retain_grad()
            self.skip, self.branch = tuple(map(_alias, self.stream)), _alias(arguments[1])
            return self.skip, self.branch

        join.read = tapped_read  # type: ignore[method-assign]
        join.register_forward_pre_hook(tapped_merge)
        return self

    def returned(self) -> tuple[float, float]:
        through_skip = size(*(x.grad for x in self.skip))
        if self.read is not None:
            return through_skip, size(self.read.grad)
        if not self.stream:
            return 0.0, size(self.branch.grad if self.branch is not None else None)
        # A long skip's branch is the rest of the network, which returns whatever the skip did not.
        pairs = zip(self.stream, self.skip, strict=True)
        return through_skip, size(
            *(x.grad if x.grad is None or skip.grad is None else x.grad - skip.grad for x, skip in pairs)
        )


def measure(subject: Subject, spec: Gradients) -> Finding:
    taps = [Tap().attach(join) for join in dict.fromkeys(joins_in_order(subject))]
    inputs, targets = subject.batch(spec.examples)
    network = subject.network.train().requires_grad_()
    subject.task.loss(network(inputs), targets).backward()
    skip, branch = zip(*(tap.returned() for tap in taps), strict=True)
    layers = [size(p.grad) for p in network.parameters() if p.ndim > 1 and p.grad is not None]
    values = {
        "first_over_last": over(layers[0], layers[-1]),
        "spread": over(max(layers), min(filter(None, layers), default=0)),
        "skip_share": fmean(torch.tensor([over(s, s + b) for s, b in zip(skip, branch, strict=True)]).nan_to_num()),
    }
    paths = {"through the branch": branch} | ({"through the skip": skip} if any(skip) else {})
    return Finding(
        values,
        [
            lines(
                "layer, from input to output",
                "norm of the weights' gradient",
                range(1, len(layers) + 1),
                {"": layers},
                "y",
            ),
            lines(DEPTH, "norm of the gradient handed back", range(1, len(taps) + 1), dict(paths), "y"),
        ],
    )
