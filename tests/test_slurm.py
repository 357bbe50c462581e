"""A real one-node Slurm on loopback, started here."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import COMMAND, QUIET, slowed, study_file, wait_for

import skipbench
from skipbench.bench.report.store import Store

pytestmark = pytest.mark.skipif(not shutil.which("slurmctld"), reason="Slurm is not installed")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def slurm(*arguments):
    return subprocess.run(arguments, capture_output=True, text=True, timeout=60).stdout.strip()


@pytest.fixture
def cluster(monkeypatch):
    with ExitStack() as cleanup:
        # Short, since it holds a socket.
        home = Path(cleanup.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        host, user = socket.gethostname().partition(".")[0], getpass.getuser()
        settings = {
            "ClusterName": "test",
            "SlurmctldHost": f"{host}(127.0.0.1)",
            "SlurmctldPort": free_port(),
            "SlurmdPort": free_port(),
            "CommunicationParameters": "NoInAddrAny,NoCtldInAddrAny",
            # A requeued job waits for its credential to expire.
            "AuthInfo": f"socket={home}/munge,cred_expire=5",
            "SlurmUser": user,
            "SlurmdUser": user,
            "ProctrackType": "proctrack/linuxproc",
            "TaskPlugin": "task/none",
            "MpiDefault": "none",
            "SelectType": "select/cons_tres",
            "SelectTypeParameters": "CR_CPU",
            "SchedulerParameters": "sched_interval=1,batch_sched_delay=0",
            "SlurmdParameters": "config_overrides",
            "StateSaveLocation": home,
            "SlurmdSpoolDir": home / "spool",
            "SlurmctldPidFile": home / "controller.pid",
            "SlurmdPidFile": home / "node.pid",
            "NodeName": f"{host} NodeAddr=127.0.0.1 CPUs=2",
            "PartitionName": "main Nodes=ALL Default=YES State=UP",
        }
        (home / "slurm.conf").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        monkeypatch.setenv("SLURM_CONF", str(home / "slurm.conf"))
        monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
        (home / "key").write_bytes(os.urandom(128))
        (home / "key").chmod(0o600)
        files = {"key-file": "key", "socket": "munge", "pid-file": "munge.pid", "seed-file": "seed"}
        munged = ["munged", "--foreground", "--force", *(f"--{option}={home / name}" for option, name in files.items())]
        for daemon in (munged, ["slurmctld", "-D"], ["slurmd", "-D"]):
            process = cleanup.enter_context(subprocess.Popen(daemon))
            cleanup.callback(process.terminate)
            wait_for((home / "munge").exists, 10)
        cleanup.callback(slurm, "scancel", f"--user={user}")
        wait_for(lambda: slurm("sinfo", "--noheader", "--format=%t") == "idle", 60)
        yield


def test_a_study_survives_a_requeue_and_gives_the_local_results(cluster):
    study = study_file({"a": {}}, base=slowed() | {"track.samples": 16 * 500}, seeds=[0, 1])
    options = ["--partition=main", "--gpus=0", "--cpus=1", "--time=10", "--wandb=disabled", "--devices=cpu"]
    with subprocess.Popen([*COMMAND, "run", study, *options, "--checkpoint-seconds=0.1"]) as launcher:
        try:
            wait_for(lambda: len({path.parent for path in Path("runs").glob("work/*/step-*.pt")}) == 2)
            jobs = slurm("squeue", "--noheader", "--array", "--format=%i").split()
            subprocess.run(["scontrol", "requeue", ",".join(jobs)], check=True)
            wait_for(lambda: "RUNNING" not in slurm("squeue", "--noheader", "--format=%T"))
            Path("slow").unlink()
            assert launcher.wait(240) == 0
        finally:
            launcher.terminate()
    assert any(path.read_text().count("Starting with") == 2 for path in Path("runs/logs/slurm").glob("*.out"))
    skipbench.run_study(study, replace(QUIET, out="local"))
    there, here = (Store(Path(out)).results().runs for out in ("runs", "local"))
    assert len(there) == 2 and all(there[key].weights_sha256 == here[key].weights_sha256 for key in here)


def test_one_run_under_srun(cluster):
    study = study_file({"a": {"model.norm": "group"}}, seeds=[0])
    arguments = ["srun", "--ntasks=2", *COMMAND, "run", study, "--json", "--wandb=disabled", "--devices=cpu"]
    assert json.loads(subprocess.run(arguments, stdout=subprocess.PIPE, timeout=200).stdout)["trained"] == 1
    assert [record.environment.devices for record in Store(Path("runs")).results().runs.values()] == [2]


@pytest.mark.skipif(not os.environ.get("SKIPBENCH_TEST_TIME_LIMIT"), reason="it waits minutes for Slurm's clock")
def test_a_run_near_its_time_limit_is_requeued_and_gives_the_local_result(cluster):
    study = study_file({"a": {}}, base=slowed() | {"track.samples": 16 * 2500}, seeds=[0])
    options = ["--partition=main", "--gpus=0", "--cpus=1", "--time=3", "--wandb=disabled", "--devices=cpu"]
    with subprocess.Popen([*COMMAND, "run", study, *options], stderr=subprocess.PIPE, text=True) as launcher:
        try:
            wait_for(lambda: any("Requeued" in path.read_text() for path in Path("runs").glob("logs/slurm/*.out")), 240)
            assert list(Path("runs").glob("work/*/step-*.pt"))
            Path("slow").unlink()
            assert "Training 1 run.\n" in launcher.communicate(timeout=300)[1] and launcher.returncode == 0
        finally:
            launcher.terminate()
    skipbench.run_study(study, replace(QUIET, out="local"))
    (there,), (here,) = (Store(Path(out)).results().runs.values() for out in ("runs", "local"))
    assert there.weights_sha256 == here.weights_sha256
