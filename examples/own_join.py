"""A join of one's own: add only the part of the branch that is orthogonal to the stream."""

from torch import Tensor

from skipbench.models import Join, Site, Stream


class Orthogonal(Join):
    def __init__(self, site: Site, eps: float = 1e-6) -> None:
        super().__init__(site)
        self.eps = eps

    def weigh(self, stream: Stream, y: Tensor) -> tuple[Stream, Stream]:
        x, axis = stream[0], self.site.axis
        along = (x * y).sum(axis, keepdim=True) / (x.square().sum(axis, keepdim=True) + self.eps)
        return stream, (y - along * x,)
