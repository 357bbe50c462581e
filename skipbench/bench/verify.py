"""Checking submitted records. Nothing that a record names is ever imported or run."""

import json
import math
import tempfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from skipbench.bench.launch.options import Launch
from skipbench.bench.report.consistency import Found, inconsistencies
from skipbench.bench.report.records import ProbeRecord, RunRecord, StudyRecord
from skipbench.bench.report.store import (
    CHECKS,
    STAMP,
    content_digest,
    read_record,
    read_stamps,
    record_files,
    write_text,
)
from skipbench.configs.entries import NUMERICS, Entry
from skipbench.configs.errors import SkipbenchError
from skipbench.configs.metrics import metric
lazy from skipbench.bench.api import train
lazy from skipbench.bench.rescore import rescore, targets_at_hand


@dataclass
class Verification:
    problems: list[str] = field(default_factory=list)
    # The strongest of CHECKS that each run's record passed
    checked: dict[Path, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def stamp(self, folder: Path) -> None:
        """Tells the leaderboard what was checked. A stronger check of the same file, made earlier, stands."""
        earlier, stamps = read_stamps(folder), {}
        for path, check in self.checked.items():
            key = content_digest(path)
            stamps[key] = max(check, earlier.get(key, check), key=CHECKS.index)
        write_text(folder / STAMP, json.dumps(stamps, indent=0, sort_keys=True) + "\n")


def verify(folder: Path | str, launch: Launch | None = None, rerun: bool = False) -> Verification:
    """With `rerun`, the first seed of each entry is trained again."""
    if not Path(folder).is_dir():
        raise SkipbenchError(f"there is no folder {folder}")
    files = record_files([Path(folder)])
    if not any(files.values()):
        raise SkipbenchError(f"no records in {folder}")
    return verify_files(files, launch or Launch(), rerun)


def verify_files(files: dict[type, list[Path]], launch: Launch, rerun: bool = False) -> Verification:
    result = Verification()
    runs: list[Found] = []
    studies: list[StudyRecord] = []
    for kind, paths in files.items():
        for path in paths:
            try:
                if kind is RunRecord:
                    runs.append((path, read_record(path, RunRecord)))
                elif kind is StudyRecord:
                    studies.append(read_record(path, StudyRecord))
                else:
                    read_record(path, ProbeRecord)
            except SkipbenchError as error:
                result.problems.append(str(error))
    result.problems += inconsistencies(runs, studies)
    result.checked = {path: "consistency" for path, _ in runs}
    _recompute(runs, launch, result)
    if rerun and not result.problems:
        _rerun(runs, launch, result)
    result.notes = list(dict.fromkeys(result.notes))
    return result


def _recompute(runs: Sequence[Found], launch: Launch, result: Verification) -> None:
    loaded: dict[str, list[Any] | None] = {}
    for path, record in sorted(runs, key=lambda found: found[1].run.entry.track.id):
        track = record.run.entry.track
        if record.predictions is None or track.metric not in record.metrics:
            continue
        if track.id not in loaded:
            loaded = {track.id: targets_at_hand(track, launch.data_dir)}
        if (targets := loaded[track.id]) is None:
            result.notes.append(f"The data of {track.name} is not at hand, so its scores were not recomputed.")
            continue
        try:
            score = rescore(record.predictions, track, targets)
        except (ValueError, zlib.error) as error:
            result.problems.append(f"{path}: its predictions are damaged, or are for other data ({error})")
            continue
        if math.isclose(score, stated := record.metrics[track.metric], abs_tol=1e-6):
            result.checked[path] = "predictions"
        else:
            result.problems.append(
                f"{path}: its {track.metric} is {stated:.6g}, but its own predictions score {score:.6g}"
            )


def _is_bundled(entry: Entry | None) -> bool:
    return entry is None or (
        not entry.plugins and entry.track.data.public and entry.numerics == NUMERICS and _is_bundled(entry.parent)
    )


def _rerun(runs: Sequence[Found], launch: Launch, result: Verification) -> None:
    for path, record in runs:
        entry, name = record.run.entry, record.run.entry.track.metric
        if record.run.seed != entry.track.seeds[0]:
            continue
        if not _is_bundled(entry):
            result.notes.append(f"{entry.name} was not rerun: it needs a user's own code or data, or other numerics.")
            continue
        with tempfile.TemporaryDirectory() as out:
            again = train(
                entry, record.run.seed, replace(launch, out=out, wandb="disabled", threads=record.environment.threads)
            )
        stated, found = record.score(name) or 0, again.score(name) or 0
        # Other arithmetic gives another run, as another seed does. Equal weights leave no such room.
        seeds = [other.score(name) or 0 for _, other in runs if other.run.entry.id == entry.id and other is not record]
        room = max(metric(name).margin or 0, max(seeds, default=0) - min(seeds, default=0))
        if abs(stated - found) <= (1e-4 if again.weights_sha256 == record.weights_sha256 else room):
            result.checked[path] = "rerun"
        else:
            result.problems.append(f"{path}: its {name} is {stated:.6g}, but training it again gives {found:.6g}")
