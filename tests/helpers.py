"""Small entries, quick ways to train them, and made-up records for the reports' tests."""

import json
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import skipbench
from skipbench.bench.jobs import Job, Placement
from skipbench.bench.launch.worker import execute
from skipbench.bench.report.records import RunRecord
from skipbench.bench.report.store import Store, read_record
from skipbench.configs.entries import Run

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "skipbench"]
QUIET = skipbench.Launch(wandb="disabled", devices="cpu", threads=1)

TINY_DATA = {"track.data": {"size": 8, "train": 64, "validation": 16, "test": 31}, "recipe.batch": 16}
TINY = TINY_DATA | {"model.depth": 8, "model.width": 4, "recipe.precision": "fp32"}
TINY_UNET = {"model.depth": 2, "model.width": 4, "recipe.precision": "fp32", "track.task.patch": [12, 12, 12]}


def tiny(steps=4, model="resnet20", **settings):
    """Double underscores stand for dots: model__short="none"."""
    return skipbench.load_entry(model, "shapes", steps, TINY | dotted(settings))


def tiny_unet(steps=2, data="phantoms-tiny", **settings):
    return skipbench.load_entry("unet", data, steps, TINY_UNET | dotted(settings))


def dotted(settings):
    return {key.replace("__", "."): value for key, value in settings.items()}


def train_here(entry, seed=0, out="runs", device="cpu", **options):
    """Trains in this process, as a worker would."""
    job = Job(Run(entry=entry, seed=seed), Store(Path(out).resolve()), **{"wandb": "disabled"} | options)
    assert execute(job, Placement(device))
    return read_record(job.record, RunRecord)


def study_file(arms, name="study", **fields):
    base = {"model": "resnet20", "track": "shapes", "track.samples": 64} | TINY | fields.pop("base", {})
    path = Path(f"{name}.yaml")
    path.write_text(json.dumps({"base": base, "arms": arms} | fields))
    return path


def slowed():
    """Settings under which a step takes 60 ms or more until the file `slow` is removed, however fast the machine."""
    Path("slow").touch()
    Path("slowed.py").write_text(f"""
import os, time
from skipbench.models.joins.sums import Add

class Slowed(Add):
    def weigh(self, stream, y):
        time.sleep(0.02 * os.path.exists({str(Path("slow").resolve())!r}))
        return super().weigh(stream, y)
""")
    return {"model.short": {"kind": "custom", "source": "slowed.py:Slowed"}, "model.dropout": 0.1}


def command(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return found


def made_up(entry, seed, score, dtype="fp32", diverged=False, minute=0):
    """A record with a chosen score on every split."""
    machine = {"accelerator": "cpu", "hardware": "test", "devices": 1, "threads": 1, "versions": {}, "commit": None}
    return RunRecord(
        run=Run(entry=entry, seed=seed),
        diverged=diverged,
        metrics={} if diverged else dict.fromkeys(entry.track.metrics, score),
        curves={"loss": ((1, 2.0), (entry.steps, 1.0))},
        cost={"parameters": 1000 * getattr(entry.model, "depth", 1), "flops": 10**6, "peak_memory_bytes": 10**7},
        wiring=(),
        train_seconds=1,
        train_samples_per_second=entry.track.samples,
        weights_sha256=f"{entry.id}{seed}",
        environment=machine | {"dtype": dtype},
        finished=datetime.now(UTC) + timedelta(minutes=minute),
    )


def save(records, out="runs"):
    store = Store(Path(out))
    store.records.mkdir(parents=True, exist_ok=True)
    for record in records:
        store.record(record.run).write_text(record.model_dump_json())
    return store


def scored_study(scores, claims, out="runs", **fields):
    """Declares a study whose arms differ in depth, and saves made-up records with these scores by seed."""
    arms = {name: {"model.depth": 8 + 6 * number} for number, name in enumerate(scores)}
    seeds = list(range(len(next(iter(scores.values())))))
    study = skipbench.load_study(study_file(arms, claims=claims, seeds=seeds, **fields))
    store = Store(Path(out))
    store.declare(study, store.results())
    for arm in study.arms:
        pairs = enumerate(scores[arm.name])
        save([made_up(arm.candidates[0], seed, score, diverged=score is None) for seed, score in pairs], out)
    return study, store


def claim(*conditions, statement="A claim"):
    return {"statement": statement, "conditions": list(conditions)}
