"""Between images and tokens: the ViT's stems, position codes and heads."""

import math

import torch
from torch import Tensor, nn

from skipbench.configs.errors import SkipbenchError
from skipbench.configs.families import ViT
from skipbench.configs.tracks import Shape
from skipbench.models.layers import Parts, Unfold


def token_grid(spec: ViT, shape: Shape) -> tuple[int, ...]:
    if any(side % spec.patch for side in shape.grid):
        raise SkipbenchError(f"model.patch: {spec.patch} does not divide the input's size {shape.grid}")
    return tuple(side // spec.patch for side in shape.grid)


def sinusoids(grid: tuple[int, ...], width: int) -> Tensor:
    """(tokens, width). Sine and cosine of each axis in turn, from the highest frequency to the lowest."""
    bands = math.ceil(width / (2 * len(grid)))
    frequencies = 10_000 ** -(torch.arange(bands) / bands)
    places = torch.cartesian_prod(*[torch.arange(side) for side in grid]).view(-1, 1, len(grid))
    angles = places * frequencies.view(1, bands, 1)
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(1)[:, :width]


class Embedding(nn.Module):
    """Patches to tokens, with positions added or concatenated at equal total width, then any class token."""

    position: Tensor | None

    def __init__(self, spec: ViT, shape: Shape) -> None:
        super().__init__()
        self.grid = token_grid(spec, shape)
        self.concatenates = spec.position == "concat"
        code = (spec.position_width or spec.width // 4) if self.concatenates else spec.width
        self.patches = _stem(spec, shape, spec.width - code if self.concatenates else spec.width)
        if spec.position == "none":
            self.position = None
        elif spec.position_code == "learned":
            self.position = nn.Parameter(torch.zeros(math.prod(self.grid), code))
        else:
            self.register_buffer("position", sinusoids(self.grid, code), persistent=False)
        self.token = nn.Parameter(torch.zeros(spec.width)) if spec.pool == "token" else None

    def forward(self, x: Tensor) -> Tensor:
        x = self.patches(x).flatten(2).transpose(1, 2)
        if self.position is not None:
            x = torch.cat([x, self.position.expand(len(x), -1, -1)], -1) if self.concatenates else x + self.position
        return x if self.token is None else torch.cat([self.token.expand(len(x), 1, -1), x], 1)


def _stem(spec: ViT, shape: Shape, width: int) -> nn.Module:
    """hMLP (Touvron 2022) merges a patch in stages, at a quarter of the width until the last."""
    conv = (nn.Conv1d, nn.Conv2d, nn.Conv3d)[shape.rank - 1]
    if spec.stem == "linear":
        return conv(shape.channels, width, spec.patch, spec.patch)
    kernels = [spec.patch // 4, 2, 2] if spec.patch > 4 else [spec.patch // 2, 2] if spec.patch > 1 else [1, 1]
    layers: list[nn.Module] = []
    reads = shape.channels
    for number, kernel in enumerate(kernels, 1):
        out = width if number == len(kernels) else max(1, width // 4)
        layers += [
            conv(reads, out, kernel, kernel, bias=False),
            Parts(spec, shape).norm(out, "batch"),
            nn.GELU(),
        ]
        reads = out
    return nn.Sequential(*layers[:-1])


class TokenHead(nn.Module):
    """A label from the pooled tokens, or each token's patch of a dense output."""

    def __init__(self, spec: ViT, shape: Shape, reads: int, norm: nn.Module) -> None:
        super().__init__()
        self.grid, self.dense, self.has_token = (
            token_grid(spec, shape),
            shape.head != "label",
            spec.pool == "token",
        )
        factor = spec.patch * shape.upscale
        self.norm = norm
        self.output = nn.Linear(reads, shape.outputs * (factor**shape.rank if self.dense else 1))
        self.unfold = Unfold(factor)

    def forward(self, x: Tensor) -> Tensor:
        x = self.norm(x)
        if not self.dense:
            return self.output(x[:, 0] if self.has_token else x.mean(1))
        patches = self.output(x[:, 1:] if self.has_token else x)
        return self.unfold(patches.transpose(1, 2).unflatten(2, self.grid))
