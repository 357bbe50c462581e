"""A study as its file states it, and as a plan with every arm resolved."""

from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from skipbench.configs.base import NonNegative, Spec, digest
from skipbench.configs.entries import Entry
from skipbench.configs.tracks import Seeds

MAX_RUNS = 100_000
SCALES = ("quick", "cpu", "gpu", "paper")

# Settings such as {"model": "resnet20", "model.depth": 56}. An arm may be left empty.
Settings = Annotated[dict[str, Any], BeforeValidator(lambda value: {} if value is None else value)]
# One arm's score, or the gap between two arms' scores.
Side = Annotated[
    tuple[str, ...],
    Field(min_length=1, max_length=2),
    BeforeValidator(lambda value: (value,) if isinstance(value, str) else value),
]


class Condition(Spec):
    a: Side
    relation: Literal["better", "no-worse", "same"] = "better"
    b: Side
    metric: str | None = None
    margin: NonNegative | None = None


class Claim(Spec):
    statement: str
    source: str = ""
    conditions: Annotated[tuple[Condition, ...], Field(min_length=1)]


class Search(Spec):
    """Every arm tries every combination, on seeds of its own, and keeps the best on validation."""

    grid: Annotated[dict[str, Annotated[list[Any], Field(min_length=1)]], Field(min_length=1)]
    seeds: Seeds = (1000,)


class Match(Spec):
    arm: str
    on: Literal["parameters", "flops"] = "parameters"


class Scale(Spec):
    base: Settings = {}
    arms: dict[str, Settings] = {}
    seeds: Seeds | None = None


class StudyFile(Spec):
    description: str = ""
    base: Settings = {}
    arms: Annotated[dict[str, Settings], Field(min_length=1)]
    seeds: Seeds = (0, 1, 2)
    search: Search | None = None
    scales: dict[Literal["quick", "cpu", "gpu", "paper"], Scale] = {}
    claims: tuple[Claim, ...] = ()


class Matched(Match):
    ratio: float


class Arm(Spec):
    name: str
    candidates: Annotated[tuple[Entry, ...], Field(min_length=1)]
    matched: Matched | None = None


class Study(Spec):
    """Every condition here has its metric and margin filled in."""

    name: str
    description: str = ""
    scale: str | None = None
    arms: tuple[Arm, ...]
    seeds: Seeds
    search: Search | None = None
    claims: tuple[Claim, ...] = ()
    departures: tuple[str, ...] = ()

    @cached_property
    def id(self) -> str:
        arms = {arm.name: [entry.id for entry in arm.candidates] for arm in self.arms}
        return digest([self.model_dump(mode="json", exclude={"arms", "description"}), arms])
