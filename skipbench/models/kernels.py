"""Operations whose stock backward pass is slow or unrepeatable. Each computes what its torch counterpart does."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd import Function
from torch.nn.grad import conv3d_input, conv3d_weight


def concatenate(pieces: Sequence[Tensor], axis: int) -> Tensor:
    return _Concatenate.apply(axis, *pieces) if len(pieces) > 1 else pieces[0]


class _Concatenate(Function):
    """Hands each piece a dense gradient. Adding narrow slices of the whole gradient is seven times slower."""

    @staticmethod
    def forward(ctx: Any, axis: int, *pieces: Tensor) -> Tensor:
        ctx.axis, ctx.widths = axis, [piece.shape[axis] for piece in pieces]
        return torch.cat(pieces, axis)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        slices = gradient.movedim(ctx.axis, -1).split(ctx.widths, -1)
        return None, *[each.contiguous().movedim(-1, ctx.axis) for each in slices]


def resize_linearly(x: Tensor, size: Sequence[int]) -> Tensor:
    """One matrix product an axis. On a GPU, the backward pass of `interpolate` sums in no fixed order."""
    for side in size:
        basis = torch.eye(x.shape[2], device=x.device, dtype=x.dtype)
        x = x.movedim(2, -1) @ F.interpolate(basis[None], side, mode="linear")[0]
    return x


def weighted_sum(tensors: Sequence[Tensor], weights: Sequence[Tensor]) -> Tensor:
    """Term by term, since stacking would copy a whole history for every reader."""
    # The compiler needs no help, and cannot trace a Function that is given one tensor twice.
    return (_sum_terms if torch.compiler.is_compiling() else _WeightedSum.apply)(*tensors, *weights)


class _WeightedSum(Function):
    """Autograd's own version makes three more temporaries of full size for each term."""

    @staticmethod
    def forward(ctx: Any, *operands: Tensor) -> Tensor:
        ctx.save_for_backward(*operands)
        return _sum_terms(*operands)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, ...]:
        terms = _terms(ctx.saved_tensors)
        return *[gradient * weight for _, weight in terms], *[_project(gradient, *term) for term in terms]


def _sum_terms(*operands: Tensor) -> Tensor:
    (first, weight), *others = _terms(operands)
    total = first.to(torch.promote_types(first.dtype, weight.dtype)) * weight
    for tensor, weight in others:
        total.addcmul_(tensor, weight)
    return total


def _terms(operands: Sequence[Tensor]) -> list[tuple[Tensor, Tensor]]:
    count = len(operands) // 2
    return list(zip(operands[:count], operands[count:], strict=True))


def _project(gradient: Tensor, tensor: Tensor, weight: Tensor) -> Tensor:
    if weight.numel() == 1:
        return gradient.flatten().dot(tensor.flatten().to(gradient.dtype)).view(weight.shape)
    return (gradient * tensor).sum_to_size(weight.shape)


def instance_norm(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """For any rank. Unlike torch's, it keeps a channels-last layout."""
    if x.device.type != "cpu":
        return F.group_norm(x, len(weight), weight, bias)
    # With one channel a group, the backward pass of group_norm is not vectorised, and is twenty times slower.
    return torch.cat([F.batch_norm(sample, None, None, weight, bias, training=True) for sample in x.split(1)])


def dilated_conv3d(x: Tensor, weight: Tensor, dilation: int) -> Tensor:
    """A 3 x 3 x 3 convolution in bf16 that keeps the size."""
    return _DilatedConv3d.apply(x.bfloat16(), weight.bfloat16(), dilation)


class _DilatedConv3d(Function):
    """oneDNN has no fast dilated weight gradient. It equals the undilated one over the interleaved subgrids."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, dilation: int) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.dilation = dilation
        return F.conv3d(x, weight, padding=dilation, dilation=dilation)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        (x, weight), step = ctx.saved_tensors, ctx.dilation
        return (
            conv3d_input(x.shape, weight, gradient, padding=step, dilation=step),
            conv3d_weight(_subgrids(x, step), weight.shape, _subgrids(gradient, step), padding=1),
            None,
        )


def _subgrids(x: Tensor, step: int) -> Tensor:
    """Every `step`-th position on each axis, from every offset, as further samples."""
    if any(extra := [-side % step for side in x.shape[2:]]):
        x = F.pad(x, [amount for each in reversed(extra) for amount in (0, each)])
    x = x.movedim(1, -1).unflatten(3, (-1, step)).unflatten(2, (-1, step)).unflatten(1, (-1, step))
    return x.permute(0, 2, 4, 6, 1, 3, 5, 7).flatten(0, 3).movedim(-1, 1)
