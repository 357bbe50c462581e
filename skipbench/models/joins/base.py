"""The join protocol: `merge(*weigh(stream, branch(read(stream))))`."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor, nn

from skipbench.configs import plugins
from skipbench.configs.errors import SkipbenchError
from skipbench.configs.joins import CustomJoin, JoinSpec

Stream = tuple[Tensor, ...]


@dataclass(frozen=True)
class Site:
    """A join's place: unit `index` of `count`, whose branch puts `width` channels on `axis`."""

    width: int
    axis: int = 1
    index: int = 0
    count: int = 1
    # The widths of the tensors in the incoming stream, where that is not one tensor of `width`.
    incoming: tuple[int, ...] = ()


class Merge(nn.Module):
    """Sees both terms after weighting. It has no parameters, and it is where probes hook in."""

    def __init__(self, appends: bool = False) -> None:
        super().__init__()
        self.appends = appends

    def forward(self, skip: Stream, branch: Stream) -> Stream:
        if self.appends or not skip:
            return skip + branch
        return tuple(kept + new for kept, new in zip(skip, branch, strict=True))


class Join(nn.Module):
    """By default the stream is one tensor, and the two terms are summed."""

    kinds: ClassVar[dict[str, type[Join]]] = {}
    # False where the stream is never looked at again, so that nothing is held or projected for it.
    keeps_skip: ClassVar[bool] = True
    # False where the backward pass is not the derivative of the forward pass.
    true_gradient: ClassVar[bool] = True
    spec: JoinSpec

    def __init_subclass__(cls, kind: str | None = None) -> None:
        if kind:
            Join.kinds[kind] = cls

    def __init__(self, site: Site) -> None:
        super().__init__()
        self.site = site
        self.merge = Merge()
        self.read_width = site.width
        self.out_widths: tuple[int, ...] = (site.width,)

    def open(self, x: Tensor) -> Stream:
        return (x,)

    def read(self, stream: Stream) -> Tensor:
        return stream[-1]

    def weigh(self, stream: Stream, y: Tensor) -> tuple[Stream, Stream]:
        """The skip term and the branch term."""
        raise NotImplementedError

    def close(self, stream: Stream) -> Tensor:
        return stream[-1]

    def forward(self, stream: Stream, y: Tensor) -> Stream:
        return self.merge(*self.weigh(stream, y))

    @property
    def sums(self) -> bool:
        """Whether the skip must arrive with the branch's shape."""
        return self.keeps_skip and not self.merge.appends

    def across_channels(self, layer: nn.Module, x: Tensor) -> Tensor:
        """Applies a layer that acts on the last axis to this site's channel axis."""
        return layer(x.movedim(self.site.axis, -1)).movedim(-1, self.site.axis)


def make_join(spec: JoinSpec, site: Site) -> Join:
    # Forked, so that a join's parameters do not shift the draws of the layers built after it.
    with torch.random.fork_rng(devices=[]):
        if isinstance(spec, CustomJoin):
            with plugins.blamed_on(spec):
                join = plugins.load(spec)(site, **spec.options)
            if not isinstance(join, Join):
                raise SkipbenchError(f"{spec.source} must be a subclass of skipbench.models.Join")
        else:
            join = Join.kinds[spec.kind](site, **spec.model_dump(exclude={"kind"}))
    join.spec = spec
    return join
