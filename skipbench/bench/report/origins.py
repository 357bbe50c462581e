"""Where a run's own code and scans are. Records leave that out, so the output folder remembers it apart from them."""

import json
from collections.abc import Iterator
from functools import reduce
from operator import getitem
from pathlib import Path

from pydantic import BaseModel

from skipbench.bench.report.store import Store, write_text
from skipbench.configs.entries import Run
from skipbench.configs.errors import SkipbenchError, unknown


def _places(spec: BaseModel, prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in spec:
        if isinstance(value, Path):
            yield prefix + name, str(value)
        elif isinstance(value, BaseModel):
            yield from _places(value, f"{prefix}{name}.")


def _file(store: Store, record: Path) -> Path:
    return store.root / "origins" / record.name.replace(".run.json", ".json")


def remember(store: Store, run: Run) -> None:
    if places := dict(_places(run)):
        write_text(_file(store, store.record(run)), json.dumps(places))


def find_run(store: Store, name: str) -> Run:
    """By the start of its id, its record's file, or its label, such as "resnet20 seed 0"."""
    results, prefix = store.results(), Path(name).name.removesuffix(".run.json")
    runs = [record.run for record in results.runs.values()]
    found = [
        run
        for run in runs
        if run.id.startswith(prefix)
        or results.paths[run.id].name == Path(name).name
        or name in (run.label, run.entry.name)
    ]
    if not found:
        labels = [run.label for run in runs][:200]
        raise SkipbenchError(f"{store.root}: {unknown('run', name, labels)}")
    if len(found) > 1:
        raise SkipbenchError(f"{name!r} could be any of: {', '.join(f'{run.id} ({run.label})' for run in found[:10])}")
    fields, file = found[0].model_dump(), _file(store, results.paths[found[0].id])
    for key, place in json.loads(file.read_bytes()).items() if file.exists() else ():
        *parents, last = key.split(".")
        reduce(getitem, parents, fields)[last] = place
    return Run.model_validate(fields)
