"""With a stand-in for NVIDIA's control program. test_cuda.py tries the real one."""

import io
import os
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import tiny, train_here, wait_for
from rich.console import Console

from skipbench.bench.jobs import Job
from skipbench.bench.launch import mps
from skipbench.bench.launch.local import run_locally
from skipbench.bench.launch.pool import Device, Pool
from skipbench.bench.launch.progress import Display
from skipbench.bench.report.store import Store
from skipbench.configs.entries import Run

STARTED, STOPPED = "GPU-a -d", "GPU-a quit -t 10"


@pytest.fixture(autouse=True)
def calls(tmp_path, monkeypatch):
    log, control = tmp_path / "calls", tmp_path / mps.CONTROL
    control.write_text(f'#!/bin/sh\necho "$CUDA_VISIBLE_DEVICES ${{1:-$(cat)}}" >> "{log}"\nexit ${{STATUS:-0}}\n')
    control.chmod(0o755)
    log.touch()
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.delenv("CUDA_MPS_PIPE_DIRECTORY", raising=False)
    return lambda: log.read_text().splitlines()


def gpus(*uuids, seats=2):
    return Pool([Device(f"cuda:{index}", seats, 1, uuid=uuid) for index, uuid in enumerate(uuids)], 1, 1)


def test_each_shared_gpu_has_a_private_daemon_until_the_runs_end(calls):
    with mps.Services(gpus("a", "b"), runs=3) as services:
        assert calls() == [STARTED, "GPU-b -d"]
        assert services.environments["cuda:1"]["CUDA_VISIBLE_DEVICES"] == "GPU-b"
        folders = {Path(each["CUDA_MPS_PIPE_DIRECTORY"]) for each in services.environments.values()}
        assert [folder.stat().st_mode & 0o777 for folder in folders] == [0o700] * 2
    assert calls()[2:] == ["GPU-b quit -t 10", STOPPED] and not any(folder.exists() for folder in folders)


@pytest.mark.parametrize(
    ("pool", "runs", "environment"),
    [
        (gpus("a", "b"), 2, {}),
        (gpus("a", seats=1), 9, {}),
        (gpus("a"), 9, {"CUDA_MPS_PIPE_DIRECTORY": "theirs"}),
        (gpus("a"), 9, {"STATUS": "1"}),
        (gpus("a"), 9, {"PATH": "nowhere"}),
    ],
    ids=["a GPU each", "one run a GPU", "the user's own", "it does not start", "not installed"],
)
def test_runs_are_no_clients_where_it_is_needless_or_missing(pool, runs, environment, monkeypatch):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    with mps.Services(pool, runs) as services:
        assert not services.environments


def test_the_daemon_ends_with_a_launcher_that_is_killed(calls):
    script = """
import os
from skipbench.bench.launch.mps import Device, Pool, Services
held = Services(Pool([Device("cuda:0", 2, 1, uuid="a")], 1, 1), 2)
os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", script], env=os.environ | {"TMPDIR": "."}).returncode == -9
    assert wait_for(lambda: calls() == [STARTED, STOPPED])


def test_runs_that_fail_as_clients_finish_without_it(calls):
    # Clients are sent to a GPU that does not exist. Without MPS this device is the CPU.
    pool, store = Pool([Device("cpu", 2, 10, uuid="a")], 1, 1), Store(Path("runs").resolve())
    jobs = [Job(Run(entry=tiny(), seed=seed), store, wandb="disabled") for seed in range(3)]
    ones, said = {job.run.id: 1 for job in jobs}, io.StringIO()
    with Display(jobs, ones, 2, Console(file=said)) as display:
        assert run_locally(jobs, ones, pool, display) == {}
    assert said.getvalue().count("Going on without it") == 1 and calls() == [STARTED, STOPPED]
    runs = store.results().runs
    assert len(runs) == 3 and runs[jobs[0].run.id].weights_sha256 == train_here(tiny(), out="alone").weights_sha256
