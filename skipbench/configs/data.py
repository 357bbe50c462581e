"""The schema of every data set. A spec alone tells a set's shape and identifies its content."""

import math
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from skipbench.configs.base import Count, Flag, KindByName, LocalPath, Plugin, Spec, Whole

MAX_GENERATED_VALUES = 2**33

Side = Annotated[Count, Field(ge=4, le=1024)]


class Images(Spec):
    generated: ClassVar[bool] = False
    public: ClassVar[bool] = True
    channels: ClassVar[int] = 3
    size: Side = 32

    @property
    def grid(self) -> tuple[int, ...]:
        return (self.size, self.size)

    @property
    def splits(self) -> tuple[str, ...]:
        return ("train", "val", "test")


class Cifar(Images):
    """The kind fixes the content: the files are checked against the publisher's checksums."""

    kind: Literal["cifar10", "cifar100"]
    size: Annotated[Side, Field(le=256)] = 32
    validation: Annotated[Whole, Field(le=25_000)] = 5000

    @property
    def classes(self) -> int:
        return 10 if self.kind == "cifar10" else 100

    @property
    def splits(self) -> tuple[str, ...]:
        return super().splits if self.validation else ("train", "test")


class Generated(Spec):
    @property
    def values(self) -> int:
        """How many numbers the whole set holds."""
        raise NotImplementedError

    @model_validator(mode="after")
    def can_be_generated(self) -> Self:
        if self.values > MAX_GENERATED_VALUES:
            raise ValueError(f"that is {self.values:,} values to generate, past the limit of {MAX_GENERATED_VALUES:,}")
        return self


class Shapes(Images, Generated):
    kind: Literal["shapes"] = "shapes"
    generated = True
    # Raised when the generator changes, since the pictures are then other pictures.
    version: Count = 1
    classes: ClassVar[int] = 10
    size: Annotated[Side, Field(ge=8, le=128)] = 16
    # Upright, and brighter than the background: learnt in a few dozen steps.
    easy: Flag = False
    train: Annotated[Count, Field(le=200_000)] = 10_000
    validation: Annotated[Count, Field(le=50_000)] = 500
    test: Annotated[Count, Field(le=50_000)] = 2000

    @property
    def values(self) -> int:
        return (self.train + self.validation + self.test) * self.channels * self.size**2


class Inspected(Spec):
    """A user's data. These fields are filled in by reading it, and stored in the record."""

    generated: ClassVar[bool] = False
    public: ClassVar[bool] = False
    fingerprint: str = ""
    channels: Count = 1
    classes: Count = 1
    grid: tuple[Count, ...] = ()
    splits: tuple[str, ...] = ("train", "val", "test")


class CustomData(Inspected, Plugin):
    kind: Literal["custom"] = "custom"


class Phantoms(Generated):
    kind: Literal["phantoms"] = "phantoms"
    version: Count = 1
    generated: ClassVar[bool] = True
    public: ClassVar[bool] = True
    classes: ClassVar[int] = 6
    splits: ClassVar[tuple[str, ...]] = ("train", "val", "test")
    grid: tuple[Side, Side, Side] = (48, 48, 48)
    contrasts: Annotated[tuple[Literal["t1", "t2"], ...], Field(min_length=1)] = ("t1",)
    time_points: Annotated[Count, Field(le=64)] = 1
    train: Annotated[Count, Field(le=10_000)] = 24
    validation: Annotated[Count, Field(le=1000)] = 4
    test: Annotated[Count, Field(le=1000)] = 8

    @property
    def channels(self) -> int:
        return len(self.contrasts) * self.time_points

    @property
    def values(self) -> int:
        return (self.train + self.validation + self.test) * self.channels * math.prod(self.grid)


FOLDS = 5


class Hippocampus(Spec):
    """Decathlon task 4, split by subject, or by case as one of nnU-Net's five folds."""

    kind: Literal["hippocampus"] = "hippocampus"
    generated: ClassVar[bool] = False
    public: ClassVar[bool] = True
    channels: ClassVar[int] = 1
    classes: ClassVar[int] = 3
    grid: ClassVar[tuple[int, ...]] = (40, 56, 40)
    fold: Annotated[Whole, Field(le=FOLDS - 1)] | None = None

    @property
    def splits(self) -> tuple[str, ...]:
        return ("train", "val", "test") if self.fold is None else ("train", "val")


class Scans(Inspected):
    kind: Literal["scans"] = "scans"
    path: LocalPath = None


ImageData = Cifar | Shapes
VolumeData = Phantoms | Hippocampus | Scans
DataSpec = Annotated[ImageData | VolumeData | CustomData, Field(discriminator="kind"), KindByName]
