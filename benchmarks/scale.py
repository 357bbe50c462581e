"""Times the commands that must stay quick as their inputs grow: python benchmarks/scale.py

The records are copies of a published one under other learning rates. They are made for timing, and thrown away.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import nibabel as nib
import numpy as np

import skipbench
from skipbench.bench.report.store import Results, Store, write_text
from skipbench.configs.entries import Run

RESULTS = Path(__file__).parents[1] / "results"
PREPARE = """
import sys, time
from pathlib import Path
from skipbench.datamodules.volumes.scans import load_scans
start = time.perf_counter()
load_scans(Path(sys.argv[1]))
peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
print(f"{time.perf_counter() - start:.1f} s, peak {int(peak) / 1000:.0f} MB")
"""


def timed(label: str, *arguments: object, repeats: int = 3) -> None:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "skipbench", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
        seconds.append(time.perf_counter() - start)
    print(f"{label}: {np.median(seconds):.2f} s", flush=True)


def study_with_records(name: str, arms: int, seeds: int, finished: int) -> None:
    settings = {f"arm{number}": {"recipe.learning_rate": 0.01 + number / 10_000} for number in range(arms)}
    content = {"base": {"model": "resnet20", "track": "cifar10-1epoch"}, "arms": settings, "seeds": list(range(seeds))}
    Path(f"{name}.yaml").write_text(json.dumps(content))
    template = next(record for record in Results.read([RESULTS]).runs.values() if record.run.entry.name == "resnet20")
    runs = [
        Run(entry=arm.candidates[0], seed=seed)
        for arm in skipbench.load_study(f"{name}.yaml").arms
        for seed in range(seeds)
    ]
    store, random = Store(Path(name)), np.random.default_rng(0)
    store.records.mkdir(parents=True)
    # As if it had been trained in this folder, so that a dry run takes its speed from the record
    write_text(store.weights(store.record(runs[0])), "")
    for run in runs[:finished]:
        metrics = {key: value + random.normal() for key, value in template.metrics.items()}
        store.record(run).write_text(template.replace(run=run, metrics=metrics).model_dump_json())


def prepare_scans(count: int) -> None:
    for number in range(count):
        image = np.random.default_rng([count, number]).integers(1000, size=(96, 96, 96), dtype=np.int16)
        for folder, values in (("imagesTr", image), ("labelsTr", (image > 900).astype(np.uint8))):
            Path(f"scans{count}", folder).mkdir(parents=True, exist_ok=True)
            nib.save(nib.Nifti1Image(values, np.eye(4)), f"scans{count}/{folder}/{number}.nii")
    print(f"preparing {count} scans of 96 x 96 x 96: ", end="", flush=True)
    subprocess.run(
        [sys.executable, "-c", PREPARE, f"scans{count}"], check=True, env=os.environ | {"SKIPBENCH_CACHE": "cache"}
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        timed("--help", "--help")
        timed("list", "list")
        timed("leaderboard of results/", "leaderboard", RESULTS)
        study_with_records("half", arms=200, seeds=5, finished=500)
        timed("dry run of 1,000 runs, half finished", "run", "half.yaml", "--dry-run", "--out=half")
        study_with_records("many", arms=1667, seeds=3, finished=5000)
        timed("leaderboard of 5,000 records", "leaderboard", "many")
        timed("the same with the site", "leaderboard", "many", "--site=site", repeats=1)
        prepare_scans(10)
        prepare_scans(100)


if __name__ == "__main__":
    main()
