"""How long runs will take: from records of the same network, or from a trial step."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass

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


def remember(store: Store, trials: dict[str, Trial]) -> None:
    known = _remembered(store) | trials
    write_text(store.root / "trials.json", json.dumps({key: asdict(trial) for key, trial in known.items()}))


def recall(store: Store, results: Results, cores: int) -> dict[str, Trial]:
    known = _remembered(store)
    # A record without weights was copied in, and its speed is that of other hardware.
    own = [record for key, record in results.runs.items() if store.weights(results.paths[key]).exists()]
    for record in {record.run.entry.id: record for record in own}.values():
        entry, machine = record.run.entry, record.environment
        key = workload(entry)
        on_cpu = machine.accelerator == "cpu"
        at_once = known[key].at_once if key in known else max(1, cores // machine.threads) if on_cpu else 1
        known[key] = Trial(entry.recipe.batch / record.train_samples_per_second, record.cost.peak_memory_bytes, at_once)
    return known


def _remembered(store: Store) -> dict[str, Trial]:
    with suppress(OSError, ValueError, TypeError):
        return {key: Trial(**fields) for key, fields in json.loads((store.root / "trials.json").read_bytes()).items()}
    return {}


def wall_seconds(durations: Sequence[float], at_once: int) -> float:
    """With the longest started first."""
    lanes = [0.0] * at_once
    for duration in sorted(durations, reverse=True):
        lanes[lanes.index(min(lanes))] += duration
    return max(lanes)
