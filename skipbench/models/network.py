"""What every network offers, and the skeleton of the families that are a chain of stacks."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from skipbench.configs.families import Family
from skipbench.models.layers import CONVOLUTIONS, OUTPUT_CONVOLUTIONS
from skipbench.models.stack import Stack


class Network(nn.Module):
    def __init__(self, spec: Family) -> None:
        super().__init__()
        self.spec = spec

    def forward(self, x: Tensor) -> Tensor:
        return self.supervised(x, heads=False)[0]

    def supervised(self, x: Tensor, heads: bool) -> tuple[Tensor, list[Tensor]]:
        """The prediction, and those of the deep-supervision heads if asked for."""
        raise NotImplementedError

    def init_module(self, module: nn.Module) -> None:
        """Called for each submodule, children first, with the generator seeded by the submodule's name."""
        feeds_relu = not isinstance(module, OUTPUT_CONVOLUTIONS)
        if isinstance(module, CONVOLUTIONS) and feeds_relu and self.spec.init != "torch":
            nn.init.kaiming_normal_(module.weight, nonlinearity="relu")
            if self.spec.init == "identity" and module.in_channels <= module.out_channels:
                # A little noise stays, or the channels beyond the identity would be dead.
                module.weight.mul_(0.1).add_(nn.init.dirac_(torch.empty_like(module.weight)))
            if module.bias is not None:
                module.bias.zero_()
        elif hasattr(module, "reset_parameters"):
            module.reset_parameters()  # type: ignore[operator]


class Chain(Network):
    """head(body(stem(x))), where the body is stacks and whatever stands between them."""

    def __init__(self, spec: Family, stem: nn.Module, body: Iterable[nn.Module], head: nn.Module) -> None:
        super().__init__(spec)
        self.stem, self.body, self.head = stem, nn.ModuleList(body), head

    def supervised(self, x: Tensor, heads: bool) -> tuple[Tensor, list[Tensor]]:
        x, predictions = run_parts(self.body, self.stem(x), heads)
        return self.head(x), predictions


def run_parts(parts: Iterable[nn.Module], x: Tensor, heads: bool) -> tuple[Tensor, list[Tensor]]:
    predictions = []
    for part in parts:
        if isinstance(part, Stack) and heads:
            x, more = part.supervised(x, heads)
            predictions += more
        else:
            x = part(x)
    return x, predictions
