"""A study as its file states it, and as a plan with every arm resolved."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from skipbench.configs.base import Flag, NonNegative, Number, Spec, digest
from skipbench.configs.entries import Entry
from skipbench.configs.metrics import METRICS, Metric, metric, metric_label
from skipbench.configs.probes import ProbeSpec
from skipbench.configs.tracks import Seeds, Track

MAX_RUNS = 100_000
SCALES = ("quick", "cpu", "gpu", "paper")

# Settings such as {"model": "resnet20", "model.depth": 56}. An arm may be left empty.
Settings = Annotated[dict[str, Any], BeforeValidator(lambda value: {} if value is None else value)]
# One arm's score, or the gap between two arms' scores.
Side = Annotated[
    tuple[str, ...],
    Field(max_length=2),
    BeforeValidator(lambda value: (value,) if isinstance(value, str) else value),
]


class Condition(Spec):
    """`metric` is a run's score, such as test_accuracy, or a probe's name and number, such as start.spread."""

    a: Side
    relation: Literal["better", "no-worse", "same", "higher", "lower"] = "better"
    # Other arms, or a fixed number in `value`.
    b: Side = ()
    value: Number | None = None
    metric: str | None = None
    margin: NonNegative | None = None


class Claim(Spec):
    statement: str
    source: str = ""
    # Why the verdict is only exploratory, where the experiment itself makes it so.
    caveat: str = ""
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
    more_arms: dict[str, Settings] = {}
    probes: dict[str, ProbeSpec] = {}
    seeds: Seeds | None = None
    # Whether this scale follows the recipe of the claims' source.
    faithful: Flag = False


class StudyFile(Spec):
    description: str = ""
    base: Settings = {}
    arms: Annotated[dict[str, Settings], Field(min_length=1)]
    seeds: Seeds = (0, 1, 2)
    search: Search | None = None
    train: Flag = True
    probes: dict[str, ProbeSpec] = {}
    published: tuple[str, ...] = ()
    scales: dict[Literal["quick", "cpu", "gpu", "paper"], Scale] = {}
    claims: tuple[Claim, ...] = ()


class Matched(Match):
    ratio: float


class Arm(Spec):
    name: str
    candidates: Annotated[tuple[Entry, ...], Field(min_length=1)]
    matched: Matched | None = None
    probes: tuple[str, ...] = ()


class Study(Spec):
    """Every condition here has its metric and margin filled in."""

    name: str
    description: str = ""
    scale: str | None = None
    faithful: Flag = False
    arms: tuple[Arm, ...]
    seeds: Seeds
    search: Search | None = None
    train: Flag = True
    probes: dict[str, ProbeSpec] = {}
    published: tuple[str, ...] = ()
    claims: tuple[Claim, ...] = ()
    departures: tuple[str, ...] = ()
    # The arms to train now, if not all. The study stays the one that was declared.
    only: tuple[str, ...] = Field(default=(), exclude=True)

    @cached_property
    def id(self) -> str:
        arms = {arm.name: [entry.id for entry in arm.candidates] for arm in self.arms}
        return digest([self.model_dump(mode="json", exclude={"arms", "description", "published"}), arms])

    @property
    def arms_to_run(self) -> list[Arm]:
        return [arm for arm in self.arms if not self.only or arm.name in self.only]

    def probes_of(self, arm: Arm) -> tuple[ProbeSpec, ...]:
        return tuple(self.probes[name] for name in arm.probes if name in self.probes)


def metrics_on_offer(track: Track, probes: Mapping[str, ProbeSpec]) -> dict[str, Metric]:
    """Everything a claim can test, by name."""
    offered = {name: replace(metric(name), label=metric_label(name)) for name in track.metrics}
    score = METRICS[track.task.scores[0]]
    for name, probe in probes.items():
        when = {"init": " at initialisation", "final": ""}.get(str(probe.at), " in training") * (probe.kind != "memory")
        for key, about in probe.gives.items():
            about = (
                replace(about, margin=score.margin, digits=score.digits, unit=score.unit) if about.like_score else about
            )
            offered[f"{name}.{key}"] = replace(about, label=about.label + when)
    return offered
