"""Joins whose stream keeps earlier outputs side by side. They differ in how the next branch reads them."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from skipbench.models.joins.base import Join, Merge, Site, Stream
from skipbench.models.kernels import concatenate, weighted_sum


class History(Join):
    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self.merge = Merge(appends=True)

    def weigh(self, stream: Stream, y: Tensor) -> tuple[Stream, Stream]:
        return stream, (y,)

    def concatenate(self, stream: Stream) -> Tensor:
        return concatenate(stream, self.site.axis)


class Concat(History, kind="concat"):
    """Reads the concatenation of the last `span` outputs, or of all of them (Huang 2016)."""

    def __init__(self, site: Site, span: int | None) -> None:
        super().__init__(site)
        incoming = site.incoming or (site.width,)
        self.dropped = max(0, len(incoming) + 1 - span) if span else 0
        self.read_width = sum(incoming)
        self.out_widths = (*incoming[self.dropped :], site.width)

    def read(self, stream: Stream) -> Tensor:
        return self.concatenate(stream)

    def weigh(self, stream: Stream, y: Tensor) -> tuple[Stream, Stream]:
        return stream[self.dropped :], (y,)

    def close(self, stream: Stream) -> Tensor:
        return self.concatenate(stream)


class Average(nn.Module):
    """sum of a(j) X(j) over every `dilation`-th of X(0) to X(last), counting back. It starts as X(last)."""

    def __init__(self, last: int, dilation: int) -> None:
        super().__init__()
        self.sources = list(range(last % dilation, last + 1, dilation))
        self.weights = nn.Parameter(torch.eye(len(self.sources))[-1].clone())

    def forward(self, stream: Stream) -> Tensor:
        return weighted_sum([stream[source] for source in self.sources], self.weights.unbind())


class DepthAverage(History, kind="depth-average"):
    """Reads a learned average of the embedding and all block outputs (DenseFormer)."""

    def __init__(self, site: Site, dilation: int, period: int) -> None:
        super().__init__(site)
        self.before = Average(site.index, dilation) if site.index and site.index % period == 0 else None
        closes = site.index == site.count - 1 and site.count % period == 0
        self.final = Average(site.count, dilation) if closes else None

    def read(self, stream: Stream) -> Tensor:
        return stream[-1] if self.before is None else self.before(stream)

    def close(self, stream: Stream) -> Tensor:
        return stream[-1] if self.final is None else self.final(stream)


class Fusion(History, kind="fusion"):
    """DRCT's group: blocks read the concatenation and add `growth` channels; the last gives x + scale W y."""

    def __init__(self, site: Site, group: int, growth: int, scale: float) -> None:
        super().__init__(site)
        place = site.index % group
        self.fuses = place == group - 1 or site.index == site.count - 1
        self.scale = scale
        self.read_width = site.width + place * growth
        self.merge = Merge(appends=not self.fuses)
        self.out_widths = (site.width, *[growth] * (0 if self.fuses else place + 1))
        self.adjust = nn.Linear(self.read_width, self.out_widths[-1])

    def read(self, stream: Stream) -> Tensor:
        return self.concatenate(stream)

    def weigh(self, stream: Stream, y: Tensor) -> tuple[Stream, Stream]:
        y = self.across_channels(self.adjust, y)
        return (stream[:1], (self.scale * y,)) if self.fuses else (stream, (F.leaky_relu(y, 0.2),))


class UShaped(History, kind="u-shaped"):
    """A block in the second half reads W [previous output, its mirror block's output] (U-ViT)."""

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self.mirror = site.count - site.index
        self.fuse = nn.Linear(2 * site.width, site.width) if self.mirror < site.index else None

    def read(self, stream: Stream) -> Tensor:
        if self.fuse is None:
            return stream[-1]
        return self.across_channels(self.fuse, self.concatenate((stream[-1], stream[self.mirror])))


class SourceAttention(nn.Module):
    """Mixes the sources for each token by softmax(w . RMSNorm(source)). It starts as their mean."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = nn.Parameter(torch.zeros(width))

    def attention(self, stream: Stream) -> Tensor:
        logits = [F.rms_norm(source, self.query.shape, eps=1e-6) @ self.query for source in stream]
        return torch.stack(logits).softmax(0)

    def forward(self, stream: Stream) -> Tensor:
        return weighted_sum(stream, self.attention(stream).unsqueeze(-1).unbind())


class DepthAttention(History, kind="depth-attention"):
    """Attends over the embedding and earlier branch outputs, summed `group` at a time (Attention Residuals)."""

    def __init__(self, site: Site, group: int) -> None:
        super().__init__(site)
        self.continues_group = site.index % group > 0
        self.merge = Merge(appends=not self.continues_group)
        self.before = SourceAttention(site.width) if site.index else None
        self.final = SourceAttention(site.width) if site.index == site.count - 1 else None

    def read(self, stream: Stream) -> Tensor:
        return stream[0] if self.before is None else self.before(stream)

    def forward(self, stream: Stream, y: Tensor) -> Stream:
        finished = len(stream) - 1 if self.continues_group else 0
        return stream[:finished] + super().forward(stream[finished:], y)

    def close(self, stream: Stream) -> Tensor:
        assert self.final is not None
        return self.final(stream)
