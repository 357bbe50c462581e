"""`shapes`: generated pictures of ten outlines at any angle, among clutter. Colour tells nothing."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from skipbench.configs.data import Shapes
from skipbench.datamodules.base import random_state

CHUNK = 500
CLUTTER_SPOTS = 2


def generate_shapes(spec: Shapes) -> dict[str, tuple[Tensor, Tensor]]:
    """Each split's (N, H, W, 3) bytes and labels. They are the same for every run's seed."""
    splits = {}
    for split, count in (("train", spec.train), ("val", spec.validation), ("test", spec.test)):
        labels = torch.arange(count) % spec.classes
        chunks = enumerate(labels.split(CHUNK))
        splits[split] = (
            torch.cat([_draw(random_state("shapes", split, n), part, spec) for n, part in chunks]),
            labels,
        )
    return splits


def _outline_distances(u: Tensor, v: Tensor) -> Tensor:
    """Signed distance to each class's outline, negative inside, for a shape of radius one."""

    def box(half_u: float, half_v: float, shift_u: float = 0, shift_v: float = 0) -> Tensor:
        return torch.maximum((u - shift_u).abs() - half_u, (v - shift_v).abs() - half_v)

    disc, square = torch.hypot(u, v) - 0.9, box(0.8, 0.8)
    triangle = torch.maximum(-v, 0.866 * u.abs() + 0.5 * v) - 0.55
    crescent = torch.maximum(disc, 0.75 - torch.hypot(u - 0.5, v))
    cross = torch.minimum(box(1, 0.22), box(0.22, 1))
    tee = torch.minimum(box(0.9, 0.22, 0, 0.65), box(0.22, 0.85))
    corner = torch.minimum(box(0.8, 0.22, 0, 0.6), box(0.22, 0.8, 0.6, 0))
    bars = torch.minimum(box(0.9, 0.2, 0, 0.5), box(0.9, 0.2, 0, -0.5))
    ring, frame = (disc + 0.15).abs() - 0.2, (square + 0.15).abs() - 0.2
    return torch.stack([disc, ring, square, frame, triangle, crescent, cross, tee, corner, bars])


def _draw(random: np.random.RandomState, labels: Tensor, spec: Shapes) -> Tensor:
    count, size = len(labels), spec.size

    def uniform(low: float, high: float, *shape: int) -> Tensor:
        return torch.from_numpy(random.uniform(low, high, (count, *(shape or (1, 1))))).float()

    def painted(canvas: Tensor, distance: Tensor, colour: Tensor) -> Tensor:
        return canvas.lerp(colour, (0.5 - distance * size / 2).clamp(0, 1).unsqueeze(1))

    def contrasting(base: Tensor) -> Tensor:
        step = uniform(0.15, 0.5, 3, 1, 1) * uniform(-1, 1, 3, 1, 1).sign()
        return base + (0.2 + step.abs() if spec.easy else step)

    y, x = torch.meshgrid(*[torch.linspace(-1, 1, size)] * 2, indexing="ij")
    base = uniform(0.3, 0.7, 3, 1, 1)
    canvas = base + F.interpolate(uniform(-0.12, 0.12, 3, 4, 4), (size, size), mode="bicubic")
    for _ in range(CLUTTER_SPOTS):
        spot = torch.hypot(x - uniform(-1, 1), y - uniform(-1, 1)) - uniform(0.08, 0.2)
        canvas = painted(canvas, spot, contrasting(base))
    radius, angle = uniform(0.5, 0.75), uniform(0, 2 * math.pi) * (not spec.easy)
    x, y = (x - uniform(-0.25, 0.25)) / radius, (y - uniform(-0.25, 0.25)) / radius
    distances = _outline_distances(x * angle.cos() - y * angle.sin(), x * angle.sin() + y * angle.cos())
    canvas = painted(canvas, distances[labels, torch.arange(count)] * radius, contrasting(base))
    canvas += uniform(-0.08, 0.08, 3, size, size)
    return (canvas.clamp(0, 1) * 255).round().byte().permute(0, 2, 3, 1)
