"""Four timings of each model, taken in turns on the same device."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median

from rich.console import Console

from skipbench.bench import api
from skipbench.bench.launch.options import Launch
from skipbench.bench.launch.processes import call
from skipbench.bench.launch.sweep import CHECK, sweep
from skipbench.bench.report.board import hardware_text
from skipbench.bench.report.records import RunRecord
from skipbench.bench.report.tables import Table, quantity
from skipbench.configs.entries import Entry
from skipbench.configs.errors import SkipbenchError
from skipbench.configs.studies import Arm, Study

MODELS = ("resnet20", "resnet56", "densenet-bc40", "vit", "denseformer", "unet", "highresnet-half", "srresnet")
# Generated data with the shapes and the budgets of the tracks cifar10 and hippocampus.
IMAGES = {"track.data": {"size": 32, "train": 1000, "validation": 250, "test": 10}, "track.samples": 225_000}
VOLUMES = {
    "track.data": {"train": 12, "validation": 1, "test": 1},
    "track.task.patch": [32, 48, 32],
    "track.samples": 1400,
}
# A backward pass costs about two forward passes.
PASSES = 3
# Fewer would mostly time the heap's growth, and the runs' staggered starts.
MIN_STEPS = 16


@dataclass(frozen=True)
class Timing:
    """Speeds are training samples a second."""

    model: str
    stock: float
    stock_network: str
    tuned_loop: float
    one_run: float
    study: float
    runs_at_once: int
    peak_memory_bytes: int
    share_of_matmul_peak: float
    hardware: str


def measure(
    models: Sequence[str] = (),
    seconds: float = 5,
    rounds: int = 3,
    launch: Launch | None = None,
    settings: api.Settings | None = None,
) -> list[Timing]:
    """Each speed is the median over `rounds`, because a machine's own speed drifts."""
    entries = [timed_entry(model, settings or {}) for model in models or MODELS]
    return [_measure(entry, seconds, rounds, launch or Launch()) for entry in entries]


def timed_entry(model: str, settings: api.Settings) -> Entry:
    if api.load_entry(model, "shapes").model.family in ("unet", "highresnet") or model.startswith("densenet3d"):
        return api.load_entry(model, "phantoms", settings=VOLUMES | dict(settings))
    if model.startswith("srresnet"):
        return api.load_entry(model, "shapes-tiny-sr2", settings=IMAGES | dict(settings))
    return api.load_entry(model, "shapes", settings=IMAGES | {"track.task.shift": 4} | dict(settings))


def _measure(entry: Entry, seconds: float, rounds: int, launch: Launch) -> Timing:
    Console(stderr=True).print(f"Timing {entry.name}.", markup=False, highlight=False)
    pool = call(CHECK, [entry], replace(launch, devices_per_run=1), 1, False).pool
    device = pool.devices[0].name
    on_cpu = device == "cpu"
    at_once = pool.threads if on_cpu else pool.devices[0].seats
    if not on_cpu:
        launch = replace(launch, devices=device)
    taken = []
    for _ in range(rounds):
        stock, origin = call("skipbench.bench.speed.stock:time_stock", entry, device, seconds)
        tuned, peak, pays = call("skipbench.bench.speed.tuned:time_tuned", entry, device, pool.threads, seconds)
        # These runs are short, but stand for runs of the track's whole budget.
        compiled = replace(launch, compile=pays if launch.compile is None else launch.compile)
        alone, record = _train(entry, seconds * tuned, 1, compiled)
        together, _ = _train(entry, seconds * tuned / (at_once if on_cpu else 1), at_once, compiled)
        taken.append((stock, tuned, alone, together, peak))
    stock, tuned, alone, together, peak = map(median, zip(*taken, strict=True))
    share, memory = PASSES * record.cost.flops * together / peak, record.cost.peak_memory_bytes
    return Timing(entry.name, stock, origin, tuned, alone, together, at_once, memory, share, hardware_text(record))


def _train(entry: Entry, samples: float, runs: int, launch: Launch) -> tuple[float, RunRecord]:
    """Samples a second from the first run's first step to the last run's last, and one of the records."""
    samples = max(MIN_STEPS, round(samples / entry.recipe.batch)) * entry.recipe.batch
    arm = Arm(name=entry.name, candidates=(entry.replace(track=entry.track.replace(samples=samples)),))
    with tempfile.TemporaryDirectory() as out:
        study = Study(name="speed", arms=(arm,), seeds=tuple(range(runs)))
        done = sweep(study, replace(launch, out=out), Console(quiet=True))
    for reason in done.failures.values():
        raise SkipbenchError(f"{entry.name} failed: {reason}")
    records = list(done.results.runs.values())
    if any(record.diverged for record in records):
        raise SkipbenchError(f"{entry.name} diverged, so its run was cut short. Lower recipe.learning_rate.")
    ends = [record.finished.timestamp() for record in records]
    starts = [end - samples / record.train_samples_per_second for end, record in zip(ends, records, strict=True)]
    return runs * samples / (max(ends) - min(starts)), records[0]


def table(timings: Sequence[Timing]) -> Table:
    header = (
        "model",
        "stock",
        "tuned loop",
        "one run",
        "study",
        "one run / stock",
        "study / stock",
        "one run / tuned",
        "memory",
        "of matmul peak",
    )
    rows = [
        (
            t.model + "*" * (t.stock_network == "skipbench"),
            *(quantity(speed) for speed in (t.stock, t.tuned_loop, t.one_run, t.study)),
            *(f"{ratio:.2f}" for ratio in (t.one_run / t.stock, t.study / t.stock, t.one_run / t.tuned_loop)),
            quantity(t.peak_memory_bytes, "B"),
            f"{t.share_of_matmul_peak:.0%}",
        )
        for t in timings
    ]
    return Table(header, tuple(rows), frozenset({"model"}))
