"""What can be checked from the records alone: their form, their track, their budget and their seeds."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from skipbench.bench.report.records import RunRecord, StudyRecord
from skipbench.configs.entries import NUMERICS
from skipbench.configs.layers import bundled_tracks
from skipbench.configs.planning import differences
from skipbench.configs.tracks import Track

Found = tuple[Path, RunRecord]


def inconsistencies(runs: Sequence[Found], studies: Sequence[StudyRecord]) -> Iterator[str]:
    # A name on the board must mean one track: the bundled one, or else the first to have used it.
    named = {name: track for name, track in bundled_tracks().items() if track.data.public}
    for path, record in sorted(runs, key=lambda found: found[1].finished):
        track = record.run.entry.track
        if track.data.public and not track.name.endswith(" (changed)"):
            yield from (f"{path}: {fault}" for fault in _track_faults(track, named.setdefault(track.name, track)))
        yield from (f"{path}: {fault}" for fault in _own_faults(record))
    tuning = {seed for plan in studies if plan.study.search for seed in plan.study.search.seeds}
    by_entry: dict[str, list[Found]] = defaultdict(list)
    for found in runs:
        by_entry[found[1].run.entry.id].append(found)
    for group in by_entry.values():
        yield from _seed_faults(group, tuning)


def _track_faults(track: Track, named: Track) -> Iterator[str]:
    keys = differences(named.identity(), track.identity(), "")
    if "samples" in keys:
        yield f"its budget is {track.samples:,} samples, but the track {track.name} has {named.samples:,}"
    if data := [key for key in keys if key.startswith("data")]:
        yield f"it used other data than the track {track.name}: {', '.join(data)} differs"
    if others := [key for key in keys if key != "samples" and key not in data]:
        yield f"it is not on the track {track.name}: {', '.join(others)} differs"


def _own_faults(record: RunRecord) -> Iterator[str]:
    entry = record.run.entry
    if entry.numerics > NUMERICS:
        yield f"its numerics version {entry.numerics} is newer than this skipbench's"
    if record.diverged:
        if record.metrics:
            yield "it has scores, though it diverged"
        return
    if absent := [name for name in entry.track.metrics if name not in record.metrics]:
        yield f"it lacks {', '.join(absent)}"
    trained = max((step for step, _ in record.curves.get("loss", ())), default=0)
    timed = (record.train_seconds - record.warm_seconds) * record.train_samples_per_second
    seen = timed + record.warm_steps * entry.recipe.batch
    # Both times are stored to the millisecond.
    slack = 0.002 * record.train_samples_per_second
    if trained != entry.steps:
        yield f"its curve ends at step {trained:,}, but its budget is {entry.steps:,} steps"
    elif not math.isclose(seen, entry.steps * entry.recipe.batch, rel_tol=0.001, abs_tol=slack):
        yield f"its time and speed make {seen:,.0f} samples, but its budget is {entry.steps * entry.recipe.batch:,}"
    validation = f"val_{entry.track.task.scores[0]}"
    if validation in record.metrics:
        curve = record.curves.get(validation) or ((0, math.nan),)
        if not math.isclose(curve[-1][1], record.metrics[validation], rel_tol=1e-5):
            yield f"its {validation} is not where its own curve ends"
    if record.predictions is None and entry.track.data.public and entry.track.shape.head != "image":
        yield "it lacks its predictions"


def _seed_faults(group: list[Found], tuning: set[int]) -> Iterator[str]:
    entry = group[0][1].run.entry
    by_seed: dict[int, Path] = {}
    by_weights: dict[str, Path] = {}
    for path, record in group:
        if (other := by_seed.setdefault(record.run.seed, path)) != path:
            yield f"{path}: duplicated seed: {other} is also {record.run.label}"
        elif not record.diverged and (other := by_weights.setdefault(record.weights_sha256, path)) != path:
            yield f"{path}: duplicated seed: its weights are those of {other}"
    missing = [seed for seed in entry.track.seeds if seed not in by_seed]
    if missing and not by_seed.keys() <= tuning - set(entry.track.seeds):
        yield f"{group[0][0]}: missing seed: {entry.name} on {entry.track.name} lacks {', '.join(map(str, missing))}"
