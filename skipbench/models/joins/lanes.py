"""Hyper-connections: the stream is several lanes, which each unit reads, mixes and writes with learned weights."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from skipbench.models.joins.base import Join, Site, Stream
from skipbench.models.kernels import weighted_sum


class Lanes(Join):
    """Weights come as (lanes,) for reading and writing and (to, from) for mixing, with any token axes in front."""

    def __init__(self, site: Site, lanes: int) -> None:
        super().__init__(site)
        self.lanes = lanes

    def read_weights(self, stream: Stream) -> Tensor:
        raise NotImplementedError

    def mix_and_write_weights(self, stream: Stream) -> tuple[Tensor, Tensor]:
        raise NotImplementedError

    def open(self, x: Tensor) -> Stream:
        return (x,) * self.lanes

    def read(self, stream: Stream) -> Tensor:
        return weighted_sum(stream, self.read_weights(stream).split(1, -1))

    def weigh(self, stream: Stream, y: Tensor) -> tuple[Stream, Stream]:
        mix, write = self.mix_and_write_weights(stream)
        mixed = tuple(weighted_sum(stream, row.split(1, -1)) for row in mix.unbind(-2))
        return mixed, tuple(weight * y for weight in write.split(1, -1))

    def close(self, stream: Stream) -> Tensor:
        # The paper sums the lanes and rescales the branches' initial weights. The mean keeps arms paired.
        return torch.stack(stream).mean(0)


class Hyper(Lanes, kind="hyper"):
    """Free weights, plus s tanh(W norm(lane)) for each token if dynamic (Zhu 2024)."""

    def __init__(self, site: Site, lanes: int, dynamic: bool) -> None:
        super().__init__(site, lanes)
        self.dynamic = dynamic
        self.reading = nn.Parameter(torch.eye(lanes)[site.index % lanes].clone())
        # Flat, so that weight decay on matrices leaves it alone, as the paper does.
        self.mixing = nn.Parameter(torch.eye(lanes).flatten())
        self.writing = nn.Parameter(torch.ones(lanes))
        if dynamic:
            self.from_lane = nn.Parameter(torch.zeros(site.width, lanes + 2))
            self.scales = nn.Parameter(torch.full((2,), 0.01))

    def offsets(self, stream: Stream, columns: slice) -> Tensor:
        weight = self.from_lane[:, columns]
        return torch.stack([F.layer_norm(lane, weight.shape[:1]) @ weight for lane in stream], -1).tanh()

    def read_weights(self, stream: Stream) -> Tensor:
        if not self.dynamic:
            return self.reading
        return self.reading + self.scales[:1] * self.offsets(stream, slice(0, 1))[..., 0, :]

    def mix_and_write_weights(self, stream: Stream) -> tuple[Tensor, Tensor]:
        mix = self.mixing.view(self.lanes, self.lanes)
        if not self.dynamic:
            return mix, self.writing
        offsets = self.offsets(stream, slice(1, None))
        return mix + self.scales[:1] * offsets[..., 1:, :], self.writing + self.scales[1:] * offsets[..., 0, :]


class ManifoldHyper(Lanes, kind="mhc"):
    """Reads by sigmoid, writes by 2 sigmoid, and mixes by a doubly stochastic matrix (mHC)."""

    def __init__(self, site: Site, lanes: int, rounds: int) -> None:
        super().__init__(site, lanes)
        self.rounds = rounds
        # Reading weights that sum to one and favour one lane: a residual net at first, yet lanes can part.
        reading = (1 + torch.eye(lanes)[site.index % lanes] * lanes) / (2 * lanes)
        self.reading = nn.Parameter(reading.logit())
        self.mixing = nn.Parameter(4 * torch.eye(lanes).flatten())
        self.writing = nn.Parameter(torch.zeros(lanes))
        self.from_lanes = nn.Parameter(torch.zeros(lanes * site.width, lanes * (lanes + 2)))
        self.scales = nn.Parameter(torch.full((3,), 0.01))

    def offsets(self, stream: Stream, columns: slice) -> Tensor:
        weight = self.from_lanes[:, columns]
        return F.rms_norm(torch.cat(stream, -1), weight.shape[:1], eps=1e-6) @ weight

    def read_weights(self, stream: Stream) -> Tensor:
        return (self.reading + self.scales[:1] * self.offsets(stream, slice(0, self.lanes))).sigmoid()

    def mix_and_write_weights(self, stream: Stream) -> tuple[Tensor, Tensor]:
        offsets = self.offsets(stream, slice(self.lanes, None))
        write = 2 * (self.writing + self.scales[1:2] * offsets[..., : self.lanes]).sigmoid()
        logits = self.mixing + self.scales[2:] * offsets[..., self.lanes :]
        mix = logits.unflatten(-1, (self.lanes, self.lanes)).softmax(-1)
        for _ in range(self.rounds):
            mix = mix / mix.sum(-2, keepdim=True)
            mix = mix / mix.sum(-1, keepdim=True)
        return mix, write
