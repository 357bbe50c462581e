"""Recipes, entries and runs, and the ids that decide when a finished run is reused."""

from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from skipbench.configs.base import Count, Flag, Fraction, NonNegative, Plugin, Positive, Seed, Spec, digest
from skipbench.configs.families import ModelSpec
from skipbench.configs.tracks import Track

# Raise this with any change that alters a result; the golden losses in the tests notice such changes.
NUMERICS = 1


class Recipe(Spec):
    optimizer: Literal["sgd", "adamw"] = "sgd"
    learning_rate: Positive = 0.1
    # Multiplies the rate, so that one search can serve recipes whose rates differ.
    rate_factor: Positive = 1.0
    momentum: Fraction = 0.9
    nesterov: Flag = False
    weight_decay: NonNegative = 1e-4
    decay: Literal["all", "matrices"] = "matrices"
    schedule: Literal["linear", "cosine", "steps", "constant"] = "linear"
    warmup: Fraction = 0.2
    drops: tuple[Fraction, ...] = (0.5, 0.75)
    clip_norm: Positive | None = None
    label_smoothing: Fraction = 0.0
    batch: Annotated[Count, Field(le=65_536)] = 128
    norm_group: Count | None = None
    precision: Literal["auto", "fp32", "bf16", "fp16-true", "bf16-true", "fp64"] = "auto"
    train_only: Literal["attention"] | None = None

    @property
    def peak_rate(self) -> float:
        return self.learning_rate * self.rate_factor

    @model_validator(mode="after")
    def settings_fit_together(self) -> Self:
        if self.norm_group and self.batch % self.norm_group:
            raise ValueError(f"a batch of {self.batch} does not split into norm groups of {self.norm_group}")
        if self.nesterov and not self.momentum:
            raise ValueError("nesterov needs a momentum above zero")
        return self


class Entry(Spec):
    name: str = "unnamed"
    model: ModelSpec
    recipe: Recipe = Recipe()
    track: Track
    parent: Entry | None = None
    numerics: Count = NUMERICS

    @model_validator(mode="after")
    def parts_fit_together(self) -> Self:
        if self.recipe.train_only and self.model.family != "vit":
            raise ValueError("recipe.train_only: attention needs a vit")
        if self.track.samples < self.recipe.batch:
            raise ValueError(f"the track's {self.track.samples} samples fill no batch of {self.recipe.batch}")
        return self

    def identity(self) -> dict[str, Any]:
        parts = self.model_dump(mode="json", include={"model", "recipe", "numerics"})
        return parts | {"track": self.track.identity(), "parent": self.parent and self.parent.identity()}

    @cached_property
    def id(self) -> str:
        return digest(self.identity())

    @property
    def plugins(self) -> list[Plugin]:
        """The user's own code in the model."""
        return [part for part in (self.model, *dict(self.model).values()) if isinstance(part, Plugin)]

    @property
    def steps(self) -> int:
        """Rounded down, so that no entry sees more than the track allows."""
        return self.track.samples // self.recipe.batch


class Run(Spec):
    entry: Entry
    seed: Seed = 0

    @cached_property
    def id(self) -> str:
        return digest([self.entry.id, self.seed])

    @property
    def parent(self) -> Run | None:
        return Run(entry=self.entry.parent, seed=self.seed) if self.entry.parent else None

    @property
    def label(self) -> str:
        return f"{self.entry.name} seed {self.seed}"
