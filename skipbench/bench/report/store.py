"""An output folder's layout, and reading and writing the records in it."""

import hashlib
import json
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from skipbench.bench.report.records import FORMAT, ProbeRecord, RunRecord, StudyRecord, probe_id
from skipbench.configs.base import FROM_RECORD, digest
from skipbench.configs.entries import Run
from skipbench.configs.errors import SkipbenchError
from skipbench.configs.probes import ProbeSpec
from skipbench.configs.studies import Study
from skipbench.configs.validation import in_file, validate

MAX_RECORD_BYTES = 50_000_000
STAMP = "verified.json"
# What `skipbench verify` can have checked of a record, weakest first
CHECKS = ("nothing", "consistency", "predictions", "rerun")
ENDINGS = {RunRecord: ".run.json", ProbeRecord: ".probe.json", StudyRecord: ".study.json"}


@contextmanager
def atomically(path: Path) -> Iterator[BinaryIO]:
    """Writes beside the target and renames, so that the target is always whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomically(path) as file:
        file.write(text.encode())


def read_record[Record: (RunRecord, ProbeRecord, StudyRecord)](path: Path, kind: type[Record]) -> Record:
    if path.stat().st_size > MAX_RECORD_BYTES:
        raise SkipbenchError(f"{path}: larger than the limit of {MAX_RECORD_BYTES:,} bytes for a record")
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise SkipbenchError(f"{path}: truncated or not JSON ({error}). Restore it, or remove it.") from None
    version = content.get("format") if isinstance(content, dict) else None
    if not isinstance(version, int):
        raise SkipbenchError(f"{path}: not a skipbench record: it states no format")
    if version > FORMAT:
        raise SkipbenchError(f"{path}: format {version} is newer than this skipbench reads. Upgrade skipbench.")
    return validate(kind, content, in_file(path), context=FROM_RECORD)


@dataclass
class Results:
    """The records in some folders. Of two records of one run the earlier counts, so a rerun cannot replace a score."""

    runs: dict[str, RunRecord] = field(default_factory=dict)
    probes: dict[str, ProbeRecord] = field(default_factory=dict)
    studies: dict[str, StudyRecord] = field(default_factory=dict)
    # The file of each run's and each probe's record, by id.
    paths: dict[str, Path] = field(default_factory=dict)
    checked: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, folders: Iterable[Path]) -> Results:
        folders = list(folders)
        results, paths = cls(), record_files(folders)
        runs = [(read_record(path, RunRecord), path) for path in paths[RunRecord]]
        for run, path in sorted(runs, key=lambda found: found[0].finished, reverse=True):
            if not run.diverged and run.run.entry.track.metric not in run.metrics:
                raise SkipbenchError(f"{path}: metrics: {run.run.entry.track.metric} is missing")
            results.runs[run.run.id], results.paths[run.run.id] = run, path
        probes = [(read_record(path, ProbeRecord), path) for path in paths[ProbeRecord]]
        for probe, path in sorted(probes, key=lambda found: found[0].finished, reverse=True):
            key = probe_id(probe.run, probe.probe)
            results.probes[key], results.paths[key] = probe, path
        for plan in sorted(
            (read_record(path, StudyRecord) for path in paths[StudyRecord]), key=lambda plan: plan.declared
        ):
            # A reworded description is the same study, declared when it first was.
            results.studies[plan.study.id] = results.studies.get(plan.study.id, plan).replace(study=plan.study)
        if stamps := {key: check for folder in folders for key, check in read_stamps(folder).items()}:
            results.checked = {key: stamps.get(content_digest(results.paths[key]), CHECKS[0]) for key in results.runs}
        return results

    def studies_by_entry(self) -> dict[str, list[str]]:
        """The names of the studies that hold each entry, by its id, earliest first."""
        names: dict[str, dict[str, None]] = {}
        for plan in self.studies.values():
            for entry in (entry for arm in plan.study.arms for entry in arm.candidates):
                names.setdefault(entry.id, {})[plan.study.name] = None
        return {key: list(found) for key, found in names.items()}


def content_digest(path: Path) -> str:
    # Stripped, since git may change the final line ending.
    return hashlib.sha256(path.read_bytes().strip()).hexdigest()[:32]


def read_stamps(folder: Path) -> dict[str, str]:
    """By the content of the record, so that a stamp lapses when its record is edited."""
    path = folder / STAMP
    try:
        stamps = json.loads(path.read_bytes()) if path.exists() else {}
        return {key: CHECKS[CHECKS.index(check)] for key, check in stamps.items()}
    except ValueError, AttributeError:
        raise SkipbenchError(f"{path} is damaged. Remove it; `skipbench verify --stamp` writes it again.") from None


def record_files(folders: Iterable[Path]) -> dict[type, list[Path]]:
    found = [path for folder in folders for path in sorted(folder.rglob("[!.]*.json"))]
    return {kind: [path for path in found if path.name.endswith(ending)] for kind, ending in ENDINGS.items()}


@dataclass(frozen=True)
class Store:
    root: Path

    @property
    def records(self) -> Path:
        return self.root / "records"

    def record(self, run: Run) -> Path:
        return self.records / f"{run.id}.run.json"

    def probe(self, run: Run, probe: ProbeSpec) -> Path:
        return self.records / f"{probe_id(run, probe)}.probe.json"

    def weights(self, record: Path) -> Path:
        # By the record's file and not the run's id, which changes when the schema gains a field.
        return self.root / "weights" / record.name.replace(".run.json", ".pt")

    def log(self, run: Run) -> Path:
        return self.root / "logs" / f"{run.id}.log"

    def work(self, run: Run) -> Path:
        """Checkpoints and progress, removed when the run finishes."""
        return self.root / "work" / run.id

    def lock(self, run: Run) -> Path:
        return self.root / "locks" / run.id

    def results(self) -> Results:
        return Results.read([self.records])

    def declare(self, study: Study, results: Results) -> None:
        known = results.studies.get(study.id)
        if (study.claims or study.search) and (known is None or _wording(known.study) != _wording(study)):
            record = StudyRecord(study=study, declared=datetime.now(UTC))
            write_text(
                self.records / f"{digest([study.id, _wording(study)])}.study.json", record.model_dump_json() + "\n"
            )


def _wording(study: Study) -> list[str]:
    return [study.description, *study.published]
