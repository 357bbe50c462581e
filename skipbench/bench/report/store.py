"""An output folder's layout, and reading and writing the records in it."""

import json
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO, TypeVar

from skipbench.bench.report.records import FORMAT, RunRecord, StudyRecord
from skipbench.configs.entries import Run
from skipbench.configs.errors import SkipbenchError
from skipbench.configs.studies import Study
from skipbench.configs.validation import in_file, validate

MAX_RECORD_BYTES = 50_000_000

Record = TypeVar("Record", RunRecord, StudyRecord)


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


def read_record(path: Path, kind: type[Record]) -> Record:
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
    return validate(kind, content, in_file(path))


@dataclass
class Results:
    """The records in some folders. Of two records of one run the earlier counts, so a rerun cannot replace a score."""

    runs: dict[str, RunRecord] = field(default_factory=dict)
    studies: dict[str, StudyRecord] = field(default_factory=dict)
    paths: dict[str, Path] = field(default_factory=dict)

    @classmethod
    def read(cls, folders: Iterable[Path]) -> "Results":
        results = cls()
        for folder in folders:
            for path in sorted(folder.rglob("*.run.json")):
                record = read_record(path, RunRecord)
                rival = results.runs.get(record.run.id)
                if rival is None or record.finished < rival.finished:
                    results.runs[record.run.id], results.paths[record.run.id] = record, path
            for path in sorted(folder.rglob("*.study.json")):
                plan = read_record(path, StudyRecord)
                earlier = results.studies.get(plan.study.id)
                if earlier is None or plan.declared < earlier.declared:
                    results.studies[plan.study.id], results.paths[plan.study.id] = plan, path
        return results


@dataclass(frozen=True)
class Store:
    root: Path

    @property
    def records(self) -> Path:
        return self.root / "records"

    def record(self, run: Run) -> Path:
        return self.records / f"{run.id}.run.json"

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
        if (study.claims or study.search) and study.id not in results.studies:
            record = StudyRecord(study=study, declared=datetime.now(UTC))
            write_text(self.records / f"{study.id}.study.json", record.model_dump_json() + "\n")
