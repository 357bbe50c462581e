"""Agreement between the processes of one run. With one process, each of these does nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import torch
import torch.distributed as dist
from lightning.pytorch.plugins.environments import LightningEnvironment

from skipbench.bench.jobs import Placement

_alone = ContextVar("alone", default=False)


def _together() -> bool:
    return dist.is_initialized() and not _alone.get()


@contextmanager
def alone() -> Iterator[None]:
    """For work that one rank does while the others are elsewhere."""
    token = _alone.set(True)
    try:
        yield
    finally:
        _alone.reset(token)


def gather[T](value: T) -> list[T]:
    if not _together():
        return [value]
    values = [value] * dist.get_world_size()
    dist.all_gather_object(values, value)
    return values


def from_first[T](value: T) -> T:
    return gather(value)[0]


def on_any(*flags: bool) -> list[bool]:
    if not _together():
        return list(flags)
    # On the host, so that asking after every step never waits for a GPU.
    votes = torch.tensor(flags, dtype=torch.int32)
    dist.all_reduce(votes)
    return votes.bool().tolist()


def share_buffers(module: torch.nn.Module) -> None:
    """Each rank's BatchNorm statistics have seen other examples; the first rank's are the run's."""
    if _together():
        for buffer in module.buffers():
            dist.broadcast(buffer, 0)


def connect(placement: Placement) -> None:
    if placement.device != "cpu":
        torch.cuda.set_device(placement.device)
    if placement.world > 1 and not dist.is_initialized():
        backend = "gloo" if placement.device == "cpu" else "cpu:gloo,cuda:nccl"
        dist.init_process_group(backend, placement.rendezvous, rank=placement.rank, world_size=placement.world)


@dataclass
class PlacedEnvironment(LightningEnvironment):
    """Tells Lightning that each rank is a node with one device, so it starts nothing and leaves Slurm alone."""

    placement: Placement

    def __post_init__(self) -> None:
        super().__init__()

    @property
    def creates_processes_externally(self) -> bool:
        return True

    def local_rank(self) -> int:
        return 0

    def node_rank(self) -> int:
        return self.placement.rank

    def teardown(self) -> None:
        pass


def disconnect() -> None:
    dist.destroy_process_group()
