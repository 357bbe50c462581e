"""`phantoms`: generated, MRI-like heads. Tissues are signed distances, which gives partial volume at any size."""

import math
from functools import partial

import numpy as np
import torch
from torch import Tensor

from skipbench.configs.data import Phantoms
from skipbench.datamodules.base import random_state
from skipbench.datamodules.volumes.cache import Raw, prepared
from skipbench.datamodules.volumes.sets import Member, VolumeSet

FIELD_OF_VIEW_MM = 192
SLAB_VOXELS = 500_000
# Class, then brightness in T1, brightness in T2, and uptake of contrast agent over time.
# Classes share brightnesses on purpose: only its place tells a ventricle from other fluid, or a lesion from cortex.
TISSUES = {
    "scalp": (0, 0.85, 0.55, 0.1),
    "skull": (0, 0.10, 0.08, 0.0),
    "fluid": (0, 0.17, 0.95, 0.0),
    "grey": (1, 0.47, 0.55, 0.08),
    "white": (2, 0.72, 0.35, 0.03),
    "ventricle": (3, 0.17, 0.95, 0.0),
    "vessel": (4, 0.95, 0.08, 0.6),
    "lesion": (5, 0.45, 0.75, 0.4),
}


def load_phantoms(spec: Phantoms) -> VolumeSet:
    members: list[Member] = []
    looks = spec.model_dump(exclude={"train", "validation", "test"})
    for split, count in (("train", spec.train), ("val", spec.validation), ("test", spec.test)):
        for number in range(count):
            name = f"generated_{split}_{number:03}"
            members.append(
                Member(name, prepared([looks, name], partial(generate_phantom, spec, name)), len(members), split)
            )
    return VolumeSet(members)


def generate_phantom(spec: Phantoms, name: str) -> Raw:
    head = Head(random_state("phantom", name))
    noise = random_state("phantom noise", name)
    axes = [(torch.arange(side) + 0.5) * 2 / side - 1 for side in spec.grid]
    voxel = 2 / math.prod(spec.grid) ** (1 / 3)
    images, masks = [], []
    for slab in axes[0].split(max(1, SLAB_VOXELS // math.prod(spec.grid[1:]))):
        places = torch.stack(torch.meshgrid(slab, *axes[1:], indexing="ij"), -1)
        image, mask = _paint(head, places, spec, voxel)
        real, imaginary = torch.from_numpy(noise.normal(0, head.noise, (2, *image.shape))).float()
        # A magnitude image: Rician noise.
        images.append(torch.hypot(image * (0.18 * head.bias(places)).exp() + real, imaginary))
        masks.append(mask)
    return torch.cat(images, 1).numpy(), torch.cat(masks).numpy(), tuple(FIELD_OF_VIEW_MM / side for side in spec.grid)


def _paint(head: Head, places: Tensor, spec: Phantoms, voxel: float) -> tuple[Tensor, Tensor]:
    image, mask = torch.zeros(spec.channels, *places.shape[:3]), torch.zeros(places.shape[:3], dtype=torch.int32)
    texture = 1 + 0.04 * head.texture(places)
    for tissue, distance in head.distances(places):
        label, t1, t2, uptake = TISSUES[tissue]
        levels = [
            {"t1": t1, "t2": t2}[contrast] + uptake * time / spec.time_points
            for contrast in spec.contrasts
            for time in range(spec.time_points)
        ]
        brightness = torch.tensor(levels).view(-1, 1, 1, 1) * head.brightness[tissue] * texture
        image = image.lerp(brightness, (0.5 - distance / voxel).clamp(0, 1))
        mask[distance < 0] = label
    return image, mask


class Waves:
    """A smooth random field of unit variance, with features of one size."""

    def __init__(self, random: np.random.RandomState, frequency: float, count: int = 16) -> None:
        directions = torch.from_numpy(random.normal(size=(3, count))).float()
        self.vectors = frequency * directions / directions.norm(dim=0)
        self.phases = torch.from_numpy(random.uniform(0, 2 * math.pi, count)).float()

    def __call__(self, places: Tensor) -> Tensor:
        return (places @ self.vectors + self.phases).sin().sum(-1) * (2 / len(self.phases)) ** 0.5

    def distance_to_zero(self, places: Tensor) -> Tensor:
        angles = places @ self.vectors + self.phases
        return angles.sin().sum(-1).abs() / ((angles.cos() @ self.vectors.T).norm(dim=-1) + 3)


class Head:
    """One anatomy, in a cube from -1 to 1 whose axes run right, anterior and superior."""

    def __init__(self, random: np.random.RandomState) -> None:
        def uniform(low: float, high: float, *shape: int) -> Tensor:
            return torch.from_numpy(random.uniform(low, high, shape)).float()

        self.radii = torch.tensor([0.70, 0.83, 0.68]) * uniform(0.93, 1.02, 3)
        self.warps = [Waves(random, 3) for _ in range(3)]
        self.bends = [Waves(random, 12) for _ in range(3)]
        self.folds, self.fold_depth = Waves(random, 11, 24), Waves(random, 5)
        self.bias, self.texture, self.roughness = Waves(random, 1.2), Waves(random, 14), Waves(random, 25)
        self.vessel_fields = Waves(random, 4.5), Waves(random, 4.5)
        self.ventricle_size, self.cortex = random.uniform(0.85, 1.35), random.uniform(0.05, 0.062)
        directions = torch.nn.functional.normalize(uniform(-1, 1, random.randint(3, 8), 3))
        self.lesion_places = directions * uniform(0.42, 0.58, len(directions), 1) * self.radii
        self.lesion_radii = uniform(0.04, 0.08, len(directions))
        self.brightness = {tissue: random.uniform(0.92, 1.08) for tissue in TISSUES}
        self.brightness["ventricle"] = self.brightness["fluid"]
        self.noise = random.uniform(0.02, 0.04)

    def distances(self, places: Tensor) -> list[tuple[str, Tensor]]:
        """Negative inside each tissue. Later ones lie over earlier ones."""
        places = places + 0.018 * torch.stack([warp(places) for warp in self.warps], -1)
        x, y, z = places.unbind(-1)
        radius = (places / self.radii).norm(dim=-1).clamp(min=1e-3)
        depth = (1 - radius) * self.radii.mean()
        # Sulci are sheets that run inward from the surface, and the cortex follows them down.
        beyond = (depth - 0.16 - 0.04 * self.fold_depth(places)).clamp(min=0)
        bend = 0.035 * torch.stack([field(places) for field in self.bends], -1)
        sulci = torch.hypot(self.folds.distance_to_zero(places / radius.unsqueeze(-1) + bend) * radius, beyond)
        fissure = torch.hypot(x, (depth - 0.28).clamp(min=0))
        pia = torch.minimum(depth - 0.012, torch.minimum(sulci - 0.008, fissure - 0.014))
        white = self.cortex - pia

        def blob(centre: tuple[float, float, float], radii: tuple[float, ...], bend: float = 0) -> Tensor:
            offsets = (x.abs() - centre[0] - bend * y**2, y - centre[1], z - centre[2] + bend * y**2)
            return (torch.stack([o / r for o, r in zip(offsets, radii, strict=True)]).norm(dim=0) - 1) * min(radii)

        size = self.ventricle_size
        vessels = torch.hypot(*[field.distance_to_zero(places) for field in self.vessel_fields]) - 0.022
        lesions = (torch.cdist(places.view(-1, 3), self.lesion_places) - self.lesion_radii).amin(-1).view_as(x)
        return [
            ("scalp", -depth - 0.125),
            ("skull", -depth - 0.075),
            ("fluid", -depth - 0.022),
            ("grey", -pia),
            ("white", white),
            (
                "grey",
                torch.minimum(
                    blob((0.11, -0.08, -0.07), (0.09, 0.14, 0.09)), blob((0.26, 0.08, -0.04), (0.06, 0.15, 0.1))
                ),
            ),
            ("lesion", torch.maximum(lesions + 0.008 * self.roughness(places), white)),
            ("ventricle", blob((0.02 + 0.055 * size, -0.02, 0.1), (0.055 * size, 0.36, 0.075 * size), bend=0.9)),
            ("vessel", torch.maximum(vessels, -depth)),
        ]
