"""A track: everything that must be equal for two scores to be comparable."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from skipbench.configs.base import Count, Flag, Fraction, KindByName, Positive, Seed, Spec, Whole, digest
from skipbench.configs.data import CustomData, DataSpec, ImageData, VolumeData


@dataclass(frozen=True)
class Shape:
    """What a network reads and must produce."""

    channels: int
    grid: tuple[int, ...]
    outputs: int
    head: Literal["label", "mask", "image"] = "label"
    upscale: int = 1

    @property
    def rank(self) -> int:
        return len(self.grid)


class Classification(Spec):
    kind: Literal["classification"] = "classification"
    scores: ClassVar[tuple[str, ...]] = ("accuracy", "loss")
    shift: Annotated[Whole, Field(le=64)] = 4
    flip: Flag = True


class Regression(Spec):
    scores: ClassVar[tuple[str, ...]] = ("psnr", "ssim", "loss")
    shift: ClassVar[int] = 0
    flip: Flag = True


class SuperResolution(Regression):
    kind: Literal["super-resolution"] = "super-resolution"
    factor: Literal[2, 4] = 2


class Identity(Regression):
    kind: Literal["identity"] = "identity"
    factor: ClassVar[int] = 1


class Segmentation(Spec):
    kind: Literal["segmentation"] = "segmentation"
    scores: ClassVar[tuple[str, ...]] = ("dice", "surface_dice", "hd95")
    patch: tuple[Annotated[Count, Field(le=1024)], ...] | None = None
    foreground: Annotated[float, Field(strict=True, ge=0, le=1)] = 0.33
    rotation: Annotated[float, Field(strict=True, ge=0, le=180)] = 10.0
    zoom: Fraction = 0.1
    contrast: Fraction = 0.1
    # Off by default: mirroring would swap a user's left and right labels.
    mirror: tuple[Literal[0, 1, 2], ...] = ()
    tolerance_mm: Positive = 1.0


TaskSpec = Annotated[
    Classification | SuperResolution | Identity | Segmentation, Field(discriminator="kind"), KindByName
]


def distinct(seeds: tuple[int, ...]) -> tuple[int, ...]:
    if len(set(seeds)) < len(seeds):
        raise ValueError("a seed is listed twice, which would count one run as two")
    return seeds


MAX_SEEDS = 1000
Seeds = Annotated[tuple[Seed, ...], Field(min_length=1, max_length=MAX_SEEDS), AfterValidator(distinct)]


class Track(Spec):
    name: str = "unnamed"
    # The seeds that the leaderboard ranks on. They are part of the id, so nobody can pick their own.
    seeds: Seeds = (0, 1, 2)
    data: DataSpec
    task: TaskSpec = Classification()
    samples: Annotated[Count, Field(le=10**10)]
    selection: Literal["last"] = "last"

    @model_validator(mode="after")
    def task_suits_data(self) -> Self:
        task, data = self.task, self.data
        suited = (
            isinstance(task, Classification)
            if isinstance(data, CustomData)
            else isinstance(data, VolumeData if isinstance(task, Segmentation) else ImageData)
        )
        if not suited:
            raise ValueError(f"{data.kind} data does not support the task {task.kind}")
        if isinstance(task, SuperResolution | Identity) and (data.grid[0] % task.factor or data.grid[0] < 12):
            raise ValueError(f"the image size must be at least 12 and a multiple of {task.factor}")
        if isinstance(task, Segmentation) and task.patch is not None and len(task.patch) != 3:
            raise ValueError("a patch has three sides")
        return self

    def identity(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude={"name"})

    @cached_property
    def id(self) -> str:
        return digest(self.identity())

    @property
    def metrics(self) -> tuple[str, ...]:
        return tuple(f"{split}_{score}" for split in self.data.splits for score in self.task.scores)

    @property
    def metric(self) -> str:
        """The score that ranks entries."""
        return f"{self.data.splits[-1]}_{self.task.scores[0]}"

    def worst(self, metric: str) -> float | None:
        """What a diverged run scores. Unbounded scores have no such value."""
        floors = {
            "accuracy": 100 / self.data.classes,
            "dice": 0.0,
            "surface_dice": 0.0,
            "psnr": 0.0,
            "ssim": 0.0,
        }
        return floors.get(metric.partition("_")[2])

    @property
    def shape(self) -> Shape:
        task, data = self.task, self.data
        if isinstance(task, Classification):
            return Shape(data.channels, data.grid, data.classes)
        if isinstance(task, Segmentation):
            return Shape(data.channels, task.patch or data.grid, data.classes, "mask")
        grid = tuple(side // task.factor for side in data.grid)
        return Shape(data.channels, grid, data.channels, "image", task.factor)
