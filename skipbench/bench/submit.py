"""Gathering finished entries' records into a folder that is ready for a pull request."""

import re
from collections.abc import Sequence
from pathlib import Path

from skipbench.bench.launch.options import Launch
from skipbench.bench.report.board import Board
from skipbench.bench.report.publishing import read_folders
from skipbench.bench.report.records import ProbeRecord, RunRecord, StudyRecord
from skipbench.bench.report.selection import known_runs, tuning_runs
from skipbench.bench.report.store import Results, atomically, read_record, record_files
from skipbench.bench.verify import verify_files
from skipbench.configs.errors import SkipbenchError, unknown


def submit(
    folder: Path | str, to: Path | str = "results", entries: Sequence[str] = (), launch: Launch | None = None
) -> list[Path]:
    """Copies the named entries, or every complete one on public data, with their probes and finished studies.

    Returns the new files. A run that is already in `to` stays as it is there.
    """
    results = read_folders(folder)
    chosen = _entry_ids(results, entries)
    runs = {key for key, record in results.runs.items() if record.run.entry.id in chosen}
    probed, studies = set(runs), []
    for path in record_files([Path(folder)])[StudyRecord]:
        study = read_record(path, StudyRecord).study
        known = known_runs(study, results, guess=True)
        tuning = {run.id for arm in study.arms for run in tuning_runs(study, arm)}
        wanted = {work.run.id for work in known}
        untrained_and_public = not (study.train or entries) and all(work.run.entry.track.data.public for work in known)
        if not any(work.pending for work in known) and (wanted - tuning <= runs or untrained_and_public):
            studies.append(path)
            runs |= tuning
            probed |= wanted
    probes = {key for key, record in results.probes.items() if record.run.id in probed}
    files: dict[type, list[Path]] = {
        RunRecord: [results.paths[key] for key in sorted(runs)],
        ProbeRecord: [results.paths[key] for key in probes],
        StudyRecord: studies,
    }
    if problems := verify_files(files, launch or Launch()).problems:
        raise SkipbenchError("\n  ".join(["nothing was copied, because these records would not pass:", *problems]))
    present = Results.read([Path(to)]).paths
    copies = {Path(to) / "studies" / path.name: path for path in studies}
    for key in (runs | probes) - present.keys():
        run = (results.runs.get(key) or results.probes[key]).run
        copies[Path(to) / _slug(run.entry.track.name) / f"{_slug(run.label)}-{results.paths[key].name}"] = (
            results.paths[key]
        )
    new = sorted(target for target in copies if not target.exists())
    for target in new:
        with atomically(target) as file:
            file.write(copies[target].read_bytes())
    return new


def _entry_ids(results: Results, names: Sequence[str]) -> set[str]:
    rows = [row for track in Board.of(results).tracks for row in track.rows]
    for name in names:
        if not any(name in (row.entry.name, row.entry.id) for row in rows):
            raise SkipbenchError(unknown("entry", name, dict.fromkeys(row.entry.name for row in rows)))
    if names:
        return {row.entry.id for row in rows if {row.entry.name, row.entry.id} & set(names)}
    if not (complete := {row.entry.id for row in rows if row.complete and row.entry.track.data.public}):
        raise SkipbenchError(
            "no entry on public data has all of its track's seeds. Results on your own data need --entry."
        )
    return complete


def _slug(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:40] or "unnamed"
