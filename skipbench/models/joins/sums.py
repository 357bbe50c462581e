"""Joins on a stream of one tensor. In the formulas x is the stream and y the branch's output."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from skipbench.models.joins.base import Join, Site, Stream


class NoJoin(Join, kind="none"):
    """y"""

    keeps_skip = False

    def weigh(self, stream: Stream, y: Tensor) -> tuple[Stream, Stream]:
        return (), (y,)


class Add(Join, kind="add"):
    """x + y"""

    def weigh(self, stream: Stream, y: Tensor) -> tuple[Stream, Stream]:
        return stream, (y,)


class Scaled(Join, kind="scaled"):
    """a x + g y, with constant a and g"""

    def __init__(self, site: Site, skip: float, branch: float) -> None:
        super().__init__(site)
        self.skip, self.branch = skip, branch

    def weigh(self, stream: Stream, y: Tensor) -> tuple[Stream, Stream]:
        return (self.skip * stream[0],), (self.branch * y,)


class ReZero(Join, kind="rezero"):
    """x + g y, with one learned g"""

    def __init__(self, site: Site, start: float) -> None:
        super().__init__(site)
        self.gain = nn.Parameter(torch.tensor(start))

    def weigh(self, stream: Stream, y: Tensor) -> tuple[Stream, Stream]:
        return stream, (self.gain * y,)


class LayerScale(Join, kind="layerscale"):
    """x + g y, with a learned g for each channel"""

    def __init__(self, site: Site, start: float) -> None:
        super().__init__(site)
        self.gain = nn.Parameter(torch.full((site.width,), start))

    def weigh(self, stream: Stream, y: Tensor) -> tuple[Stream, Stream]:
        axis = self.site.axis
        return stream, ((y.movedim(axis, -1) * self.gain).movedim(-1, axis),)


class Gate(Join, kind="gate"):
    """(1 - t) x + t y if exclusive, else (1 - t) x + y, where t = sigmoid(W x + b)"""

    def __init__(self, site: Site, exclusive: bool, bias: float) -> None:
        super().__init__(site)
        self.exclusive = exclusive
        self.gate = nn.Linear(site.width, site.width)
        nn.init.constant_(self.gate.bias, bias)

    def weigh(self, stream: Stream, y: Tensor) -> tuple[Stream, Stream]:
        logit = self.across_channels(self.gate, stream[0])
        # bf16 cannot tell 1 - sigmoid(-6) from 1, so the gate is taken in the weights' precision.
        t = logit.to(self.gate.weight.dtype).sigmoid()
        return ((1 - t) * stream[0],), (t * y if self.exclusive else y,)


class Projection(Join, kind="projection"):
    """W x + y"""

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self.project = nn.Linear(site.width, site.width, bias=False)
        nn.init.kaiming_normal_(self.project.weight, nonlinearity="linear")

    def weigh(self, stream: Stream, y: Tensor) -> tuple[Stream, Stream]:
        return (self.across_channels(self.project, stream[0]),), (y,)


class Dropout(Join, kind="dropout"):
    """m x + y, with a random mask m in training and its mean afterwards"""

    def __init__(self, site: Site, rate: float) -> None:
        super().__init__(site)
        self.keep = 1 - rate

    def weigh(self, stream: Stream, y: Tensor) -> tuple[Stream, Stream]:
        # Not inverted dropout: He 2016 tests a shortcut whose mean is 1 - rate.
        mask = torch.rand_like(stream[0]) < self.keep if self.training else self.keep
        return (stream[0] * mask,), (y,)


class ForwardOnly(Join, kind="forward-only"):
    """x + y going forward; no gradient returns through x"""

    true_gradient = False

    def weigh(self, stream: Stream, y: Tensor) -> tuple[Stream, Stream]:
        return (stream[0].detach(),), (y,)


class BackwardOnly(Join, kind="backward-only"):
    """y going forward; the gradient returns through x as it does in x + y"""

    true_gradient = False

    def weigh(self, stream: Stream, y: Tensor) -> tuple[Stream, Stream]:
        return (stream[0] - stream[0].detach(),), (y,)


class LowPass(Join, kind="low-pass"):
    """blur(x) + y, where blur replaces each block of `factor` positions a side by its mean"""

    def __init__(self, site: Site, factor: int) -> None:
        super().__init__(site)
        self.factor = factor

    def weigh(self, stream: Stream, y: Tensor) -> tuple[Stream, Stream]:
        grid = stream[0].shape[2:]
        # CPUs have no 3D pooling in bf16.
        x = stream[0].to(torch.promote_types(stream[0].dtype, torch.float32))
        coarse = F.interpolate(x, [max(1, side // self.factor) for side in grid], mode="area")
        return (F.interpolate(coarse, list(grid), mode="nearest").to(y.dtype),), (y,)
