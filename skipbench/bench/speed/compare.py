"""Four timings of each model, one after another on the same device."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass

from rich.console import Console

from skipbench.bench import api
from skipbench.bench.launch.options import Launch
from skipbench.bench.launch.pool import MAX_RUNS_PER_GPU
from skipbench.bench.launch.processes import call
from skipbench.bench.launch.sweep import CHECK, sweep
from skipbench.bench.report.board import hardware_text
from skipbench.bench.report.tables import Table, quantity
from skipbench.configs.errors import SkipbenchError
from skipbench.configs.studies import Arm, Study

MODELS = ("resnet20", "resnet56", "densenet-bc100", "vit", "unet")
# Generated data with the shapes of CIFAR and of the hippocampus patches.
IMAGES = {"track.data": {"size": 32, "train": 1000, "validation": 250, "test": 10}, "track.task.shift": 4}
VOLUMES = {"track.task.patch": [32, 48, 32], "track.data": {"train": 4, "validation": 1, "test": 1}}
# A backward pass costs about two forward passes.
PASSES = 3


@dataclass(frozen=True)
class Timing:
    model: str
    stock: float
    tuned_loop: float
    one_run: float
    study: float
    runs_at_once: int
    peak_memory_bytes: int
    share_of_matmul_peak: float
    hardware: str


def measure(models: Sequence[str], seconds: float, devices: str, settings: api.Settings) -> list[Timing]:
    return [_measure(model, seconds, devices, settings) for model in models or MODELS]


def _measure(model: str, seconds: float, devices: str, settings: api.Settings) -> Timing:
    Console(stderr=True).print(f"Timing {model}.", markup=False, highlight=False)
    volumes = api.load_entry(model, "shapes").model.family in ("unet", "highresnet")
    data, settings = ("phantoms", VOLUMES | dict(settings)) if volumes else ("shapes", IMAGES | dict(settings))
    entry = api.load_entry(model, data, settings=settings)
    pool = call(CHECK, [entry], Launch(devices=devices), 1, False).pool
    device = pool.devices[0].name
    stock = call("skipbench.bench.speed.stock:time_stock", entry, device, seconds)
    tuned, peak = call("skipbench.bench.speed.tuned:time_tuned", entry, device, pool.threads, seconds)
    at_once = pool.threads if device == "cpu" else min(MAX_RUNS_PER_GPU, pool.devices[0].seats)
    speeds = []
    for runs in (1, at_once):
        steps = max(2, round(seconds * tuned / entry.recipe.batch / (runs if device == "cpu" else 1)))
        arm = Arm(name=model, candidates=(api.load_entry(model, data, steps, settings),))
        with tempfile.TemporaryDirectory() as out:
            launch = Launch(out, devices=devices if device == "cpu" else device)
            done = sweep(Study(name="speed", arms=(arm,), seeds=tuple(range(runs))), launch, Console(quiet=True))
        for reason in done.failures.values():
            raise SkipbenchError(f"{model} failed: {reason}")
        records = list(done.results.runs.values())
        speeds.append((sum(record.train_samples_per_second for record in records), records[0]))
    (alone, record), (together, _) = speeds
    share = PASSES * record.cost.flops * together / peak
    return Timing(
        model, stock, tuned, alone, together, at_once, record.cost.peak_memory_bytes, share, hardware_text(record)
    )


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
            t.model,
            *(quantity(speed) for speed in (t.stock, t.tuned_loop, t.one_run, t.study)),
            *(f"{ratio:.2f}" for ratio in (t.one_run / t.stock, t.study / t.stock, t.one_run / t.tuned_loop)),
            quantity(t.peak_memory_bytes, "B"),
            f"{t.share_of_matmul_peak:.0%}",
        )
        for t in timings
    ]
    return Table(header, tuple(rows), frozenset({"model"}))
