"""Vision transformers. A dense transformer is one whose blocks, or sublayers, have a join that keeps more."""

from math import gcd

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from skipbench.configs.families import ViT
from skipbench.configs.tracks import Shape
from skipbench.models.joins import Site, make_join
from skipbench.models.layers import DropPath
from skipbench.models.network import Chain
from skipbench.models.stack import Passage, Stack, Unit
from skipbench.models.tokens import Embedding, TokenHead

# Above this, the attention matrix costs more memory than the CPU's fused kernel costs time.
MAX_TOKENS_FOR_MATMULS = 256


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.qkv, self.output = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = self.qkv(x).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4).unbind()
        # On CPUs the fused kernel's backward pass is far slower than two matmuls.
        if x.device.type == "cpu" and x.shape[1] <= MAX_TOKENS_FOR_MATMULS:
            mixed = (query * query.shape[-1] ** -0.5 @ key.mT).softmax(-1) @ value
        else:
            mixed = F.scaled_dot_product_attention(query, key, value)
        return self.output(mixed.transpose(1, 2).flatten(2))


class Mlp(nn.Module):
    def __init__(self, width: int, ratio: int) -> None:
        super().__init__()
        self.expand, self.output = nn.Linear(width, ratio * width), nn.Linear(ratio * width, width)

    def forward(self, x: Tensor) -> Tensor:
        return self.output(F.gelu(self.expand(x)))


class Parallel(nn.ModuleList):
    """The sum of its branches (Touvron 2022)."""

    def forward(self, x: Tensor) -> Tensor:
        first, *others = [branch(x) for branch in self]
        return sum(others, first)


class Transformer(Chain):
    def __init__(self, spec: ViT, shape: Shape) -> None:
        blocks: list[Unit | Passage] = []
        for index in range(spec.depth):
            join = make_join(spec.long, Site(spec.width, -1, index, spec.depth))
            block = _block(spec, join.read_width, index)
            head = None
            if spec.deep_supervision and index < spec.depth - 1:
                reads = join.out_widths[-1]
                head = TokenHead(spec, shape, reads, _norm(spec, reads))
            blocks.append(Unit(block, join, head=head) if join.keeps_skip else Passage(block, head))
        closing = _norm(spec, spec.width) if spec.order == "pre-norm" else nn.Identity()
        super().__init__(spec, Embedding(spec, shape), [Stack(blocks)], TokenHead(spec, shape, spec.width, closing))

    def init_module(self, module: nn.Module) -> None:
        if isinstance(module, nn.Linear) and self.spec.init != "torch":
            nn.init.trunc_normal_(module.weight, std=0.02)
            module.bias.zero_()
        elif isinstance(module, Embedding):
            for parameter in module.parameters(recurse=False):
                nn.init.trunc_normal_(parameter, std=0.02)
        elif isinstance(module, Attention | Mlp) and self.spec.init == "identity":
            _start_near_identity(module)
        elif hasattr(module, "reset_parameters"):
            module.reset_parameters()  # type: ignore[operator]


def _norm(spec: ViT, width: int) -> nn.Module:
    return nn.LayerNorm(width, eps=1e-6) if spec.norm == "layer" else nn.Identity()


def _block(spec: ViT, width: int, index: int) -> Stack:
    """x + f(N x) if pre-norm, N (x + f(x)) if post-norm; f is attention, then the MLP."""
    pre_norm = spec.order == "pre-norm"

    def branch(place: int) -> nn.Module:
        layer = Mlp(width, spec.mlp_ratio) if place else Attention(width, gcd(spec.heads, width))
        layers = nn.Sequential(_norm(spec, width) if pre_norm else nn.Identity(), layer)
        if spec.dropout:
            layers.append(nn.Dropout(spec.dropout))
        return layers.append(DropPath(spec.stochastic_depth)) if spec.stochastic_depth else layers

    return Stack(
        Unit(
            Parallel(branch(place) for _ in range(spec.parallel)),
            make_join(join, Site(width, -1, 2 * index + place, 2 * spec.depth)),
            after=None if pre_norm else _norm(spec, width),
            recompute=spec.recompute,
        )
        for place, join in enumerate(spec.short_joins)
    )


def _start_near_identity(layer: Attention | Mlp) -> None:
    """Each token attends mostly to itself, and each output matrix undoes an orthogonal input matrix."""
    width = layer.output.out_features
    if isinstance(layer, Attention):
        query, key, value = layer.qkv.weight.split(width)
        key.copy_(nn.init.orthogonal_(query))
        layer.output.weight.copy_(nn.init.orthogonal_(value).T)
        return
    # gelu(z) - gelu(-z) = z, so mirrored halves make the MLP linear at first.
    half = layer.expand.out_features // 2
    basis = nn.init.orthogonal_(torch.empty(half, width))
    layer.expand.weight[: 2 * half] = torch.cat([basis, -basis])
    layer.output.weight[:, : 2 * half] = torch.cat([basis, -basis]).T
