"""The record formats. A record never changes once written, and ids are recomputed from it on load."""

import base64
import zlib
from typing import Annotated, Literal

from pydantic import AwareDatetime, Field

from skipbench.configs.base import Count, Positive, Spec, digest
from skipbench.configs.entries import Run
from skipbench.configs.probes import ProbeSpec
from skipbench.configs.studies import Study

FORMAT = 1

Curve = tuple[tuple[int, float], ...]


class Cost(Spec):
    parameters: int
    # Of one example's forward pass, counting a multiply-add as two.
    flops: int
    # Of the tensors that one training step holds at once, on one device.
    peak_memory_bytes: int


class Wire(Spec):
    """`count` merges in a row that look alike, from `place` on, with the shapes of their two terms."""

    place: str
    count: int
    join: str
    skip: str
    branch: str


class Environment(Spec):
    accelerator: Literal["cpu", "cuda"]
    hardware: str
    devices: int
    threads: Annotated[Count, Field(le=1024)]
    dtype: str
    compiled: bool = False
    versions: dict[str, str]
    commit: str | None


class RunRecord(Spec):
    format: Literal[1] = 1
    run: Run
    diverged: bool
    # A diverged run has no measured scores, so this is then empty.
    metrics: dict[str, float]
    curves: dict[str, Curve]
    # On the track's last split, packed by `pack`: predicted labels, or masks of public data.
    predictions: str | None = None
    # Scores case by case on that split, in the order of `subjects`, which are anonymous numbers.
    cases: dict[str, tuple[float | None, ...]] = {}
    subjects: tuple[int, ...] = ()
    cost: Cost
    wiring: tuple[Wire, ...]
    train_seconds: float
    train_samples_per_second: Positive
    # The part of the steps and of `train_seconds` that the speed leaves out.
    warm_steps: int = 0
    warm_seconds: float = 0
    weights_sha256: str
    environment: Environment
    finished: AwareDatetime

    def score(self, metric: str) -> float | None:
        return self.run.entry.track.worst(metric) if self.diverged else self.metrics.get(metric)


class Line(Spec):
    name: str
    y: tuple[float | None, ...]


class Lines(Spec):
    kind: Literal["lines"] = "lines"
    x_label: str
    y_label: str
    x: tuple[float, ...]
    lines: tuple[Line, ...]
    log: str = ""


class Heat(Spec):
    kind: Literal["heat"] = "heat"
    title: str
    x_label: str
    y_label: str
    cells: tuple[tuple[float | None, ...], ...]
    extent: tuple[float, float] | None = None


class ProbeRecord(Spec):
    format: Literal[1] = 1
    run: Run
    probe: ProbeSpec
    step: int | None
    # A number that came out infinite or undefined is left out.
    values: dict[str, float]
    panels: tuple[Annotated[Lines | Heat, Field(discriminator="kind")], ...]
    # Why the probe means nothing on this run, if so.
    refused: str | None = None
    environment: Environment
    finished: AwareDatetime


def probe_id(run: Run, probe: ProbeSpec) -> str:
    return digest([run.id, probe.model_dump(mode="json")])


class StudyRecord(Spec):
    """Written before a study's first run, so that its claims and margins precede their results."""

    format: Literal[1] = 1
    study: Study
    declared: AwareDatetime


def pack(content: bytes) -> str:
    return base64.b64encode(zlib.compress(content, 9)).decode()


def unpack(packed: str, limit: int) -> bytes:
    return zlib.decompressobj().decompress(base64.b64decode(packed), limit + 1)


def label_dtype(classes: int) -> str:
    """The NumPy type in which predicted labels are packed."""
    return "u1" if classes <= 256 else "<u4"
