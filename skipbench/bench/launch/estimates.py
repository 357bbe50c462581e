"""How long runs will take: from records of the same network, or from a trial step."""

import json
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace

from pydantic import TypeAdapter

from skipbench.bench.launch.options import Launch
from skipbench.bench.launch.pool import available_cores
from skipbench.bench.report.store import Results, Store, write_text
from skipbench.configs.base import digest
from skipbench.configs.entries import Entry
from skipbench.configs.probes import AtLoss, ProbeSpec

# Starting, loading data and logging
FIXED_SECONDS = 2
STEPS_PER_PROBE = 10
# Forward passes over the three splits, as a number of training samples
SCORING_SAMPLES = {"label": 6000, "image": 6000, "mask": 60}


@dataclass(frozen=True)
class Trial:
    seconds_per_step: float
    peak_memory_bytes: int
    at_once: int

    def seconds(self, entry: Entry, trains: bool, probes: Sequence[ProbeSpec]) -> float:
        scoring = (
            SCORING_SAMPLES[entry.track.shape.head] / entry.recipe.batch / (8 if entry.track.data.generated else 1)
        )
        probing = len(probes) * STEPS_PER_PROBE + entry.steps * max(map(_share_replayed, probes), default=0)
        return FIXED_SECONDS + self.seconds_per_step * (trains * (entry.steps + scoring) + probing)


def _share_replayed(probe: ProbeSpec) -> float:
    if isinstance(probe, AtLoss):
        # Only the finished curve tells where the level is reached.
        return 0.5
    return probe.at if isinstance(probe.at, float) else 0


def workload(entry: Entry) -> str:
    """Equal for entries whose steps cost the same."""
    recipe = entry.recipe
    return digest([entry.model.model_dump(mode="json"), asdict(entry.track.shape), recipe.batch, recipe.precision])


def by_workload(entries: Iterable[Entry]) -> dict[str, Entry]:
    return {workload(entry): entry for entry in {entry.id: entry for entry in entries}.values()}


@dataclass(frozen=True)
class Memory:
    """An output folder's trials, which hold only while it is launched with the same device options."""

    placing: str
    since: float
    trials: dict[str, Trial]


def remember(store: Store, launch: Launch, trials: dict[str, Trial]) -> None:
    memory = _memory(store, launch)
    if memory.placing != _placing(launch):
        memory = Memory(_placing(launch), time.time(), {})
    write_text(store.root / "trials.json", json.dumps(asdict(replace(memory, trials=memory.trials | trials))))


def recall(store: Store, launch: Launch, results: Results) -> dict[str, Trial]:
    memory = _memory(store, launch)
    if memory.placing != _placing(launch):
        return {}
    known = memory.trials
    # A record without weights was copied in, and its speed is that of other hardware.
    own = [
        record
        for key, record in results.runs.items()
        if record.finished.timestamp() >= memory.since and store.weights(results.paths[key]).exists()
    ]
    for record in {record.run.entry.id: record for record in own}.values():
        entry, machine = record.run.entry, record.environment
        key = workload(entry)
        on_cpu = machine.accelerator == "cpu"
        at_once = known[key].at_once if key in known else max(1, available_cores() // machine.threads) if on_cpu else 1
        known[key] = Trial(entry.recipe.batch / record.train_samples_per_second, record.cost.peak_memory_bytes, at_once)
    return known


def _placing(launch: Launch) -> str:
    return digest(
        [launch.devices, launch.devices_per_run, launch.threads, launch.runs_per_gpu, launch.compile, launch.mps]
    )


def _memory(store: Store, launch: Launch) -> Memory:
    with suppress(OSError, ValueError):
        return TypeAdapter(Memory).validate_json((store.root / "trials.json").read_bytes())
    return Memory(_placing(launch), 0, {})


def wall_seconds(durations: Sequence[float], at_once: int) -> float:
    """With the longest started first."""
    lanes = [0.0] * at_once
    for duration in sorted(durations, reverse=True):
        lanes[lanes.index(min(lanes))] += duration
    return max(lanes)
