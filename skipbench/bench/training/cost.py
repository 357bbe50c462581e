"""Counting a network's parameters, FLOPs and memory."""

import weakref
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch.utils.flop_counter import FlopCounterMode

from skipbench.configs.tracks import Shape


def count_parameters(network: nn.Module) -> int:
    return sum(parameter.numel() for parameter in network.parameters())


def count_flops(network: nn.Module, shape: Shape) -> int:
    """Of the convolutions and matrix products in one example's forward pass."""
    was_training = network.training
    example = next(network.parameters()).new_zeros(1, shape.channels, *shape.grid)
    # The counter does not see inside every fused attention kernel.
    with torch.no_grad(), sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        network.eval()(example)
    network.train(was_training)
    return counter.get_total_flops()


class MemoryMeter(TorchDispatchMode):
    """The most bytes that tensors on one device held at once, without kernels' own workspace.

    It counts the same way on every device, and leaves out the data set, which a process's size would not.
    """

    def __init__(self, device: torch.device, held: Iterable[Tensor] = ()) -> None:
        super().__init__()
        self.device_type = device.type
        self.live = self.peak = 0
        self._counted: set[int] = set()
        for tensor in held:
            self._count(tensor)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        for tensor in tree_leaves(result):
            if isinstance(tensor, Tensor):
                self._count(tensor)
        return result

    def _count(self, tensor: Tensor) -> None:
        storage = tensor.untyped_storage()
        if tensor.device.type == self.device_type and id(storage) not in self._counted:
            self._counted.add(id(storage))
            self.live += storage.nbytes()
            self.peak = max(self.peak, self.live)
            weakref.finalize(storage, self._release, id(storage), storage.nbytes())

    def _release(self, key: int, size: int) -> None:
        self._counted.discard(key)
        self.live -= size
