"""A set of prepared volumes, split by subject."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from skipbench.configs.base import digest
from skipbench.configs.metrics import SPLITS
from skipbench.datamodules.base import random_state
from skipbench.datamodules.volumes.cache import Volume

HELD_OUT_SHARE = 0.15
MAX_PATCH_VOXELS = 96**3


@dataclass
class Member:
    name: str
    volume: Volume
    # A number that says which cases are one person, and nothing about who.
    subject: int
    split: str
    source: Path | None = None


@dataclass
class VolumeSet:
    members: list[Member]

    @cached_property
    def splits(self) -> dict[str, list[Member]]:
        by_split = {split: [member for member in self.members if member.split == split] for split in SPLITS}
        return {split: members for split, members in by_split.items() if members}

    @cached_property
    def values(self) -> list[int]:
        """The label value of each class. Gaps close up, and 0 is the background."""
        return sorted({0}.union(*(member.volume.values for member in self.members)))

    @cached_property
    def spacing(self) -> np.ndarray:
        """The voxel size at which networks see every scan: the training cases' median."""
        return np.median([member.volume.spacing for member in self.splits.get("train", self.members)], axis=0)

    @cached_property
    def fingerprint(self) -> str:
        volumes = [(member.volume, member.subject, member.split) for member in self.members]
        return digest(
            [[v.image_digest, v.mask_digest, v.grid, v.spacing, subject, split] for v, subject, split in volumes]
        )

    def resampled_grid(self, volume: Volume) -> list[int]:
        return [max(1, round(side)) for side in np.multiply(volume.grid, volume.spacing) / self.spacing]

    def default_patch(self) -> tuple[int, ...]:
        """The median scan in multiples of eight, with its longest side shortened until it is small enough."""
        median = np.median([self.resampled_grid(member.volume) for member in self.members], axis=0)
        sides = [8 * math.ceil(side / 8) for side in median]
        while math.prod(sides) > MAX_PATCH_VOXELS:
            sides[sides.index(max(sides))] -= 8
        return tuple(sides)

    def classes(self, volume: Volume, stored: np.ndarray) -> np.ndarray:
        """From a piece of a volume's stored mask to the set's classes."""
        return np.searchsorted(self.values, volume.values).astype(np.uint8)[stored]


def split_subjects(subjects: Sequence[int]) -> dict[int, str]:
    """The same for every run. Two subjects leave none for validation."""
    held = max(1, round(HELD_OUT_SHARE * len(subjects)))
    names = ["test"] * held + ["val"] * held * (len(subjects) > 2)
    order = random_state("subjects").permutation(sorted(subjects)).tolist()
    return dict(zip(order, names + ["train"] * (len(order) - len(names)), strict=True))
