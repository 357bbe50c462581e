import io
import json
import os
import random
import signal
import subprocess
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch
from helpers import (
    COMMAND,
    QUIET,
    TINY,
    claim,
    command,
    made_up,
    save,
    slowed,
    study_file,
    tiny,
    tiny_unet,
    train_here,
    wait_for,
)
from rich.console import Console

import skipbench
from skipbench.bench.jobs import Job
from skipbench.bench.launch import pool
from skipbench.bench.launch.estimates import Trial
from skipbench.bench.launch.local import run_locally
from skipbench.bench.launch.progress import Display
from skipbench.bench.report.store import Store
from skipbench.bench.training import checkpoints, hardware
from skipbench.bench.training.tasks import load_data
from skipbench.configs.entries import Run
from skipbench.configs.errors import SkipbenchError
from skipbench.configs.probes import Gradients

GB = 10**9
STORE = Store(Path("runs"))
OPTIONS = ["--wandb=disabled", "--devices=cpu", "--threads=1"]
# Each kill costs a start-up, so the usual number is small.
KILLS = int(os.environ.get("SKIPBENCH_TEST_KILLS", 3))

MISBEHAVING = """
import os, signal, sys
from skipbench.models import Join

class Odd(Join):
    def __init__(self, site, how):
        super().__init__(site)
        self.how = how

    def weigh(self, stream, y):
        # Only in a real run, whose output goes to its log: the checks before training pass.
        if os.readlink("/proc/self/fd/1").endswith(".log"):
            if self.how == "crash":
                raise ValueError("boom")
            os.kill(os.getpid(), signal.SIGKILL)
        return stream, (y,)
"""


def hashes(out):
    return {key: record.weights_sha256 for key, record in Store(Path(out)).results().runs.items()}


def group_is_gone(leader):
    listing = subprocess.run(["ps", "-eo", "pgid=,stat="], capture_output=True, text=True).stdout
    return not any(int(group) == leader and state[0] != "Z" for group, state in map(str.split, listing.splitlines()))


@pytest.mark.parametrize(
    ("devices", "visible", "gpus", "cores"),
    [
        ("auto", 4, [0, 1, 2, 3], 8),
        ("auto", 0, [], 8),
        ("2", 4, [0, 1], 8),
        ("2", 0, [], 2),
        ("cuda:3,1", 4, [3, 1], 8),
        ("cpu", 4, [], 8),
    ],
)
def test_devices(devices, visible, gpus, cores, monkeypatch):
    monkeypatch.setattr(pool, "available_cores", lambda: 8)
    assert pool.parse_devices(devices, visible) == (gpus, cores)


@pytest.mark.parametrize(
    ("devices", "visible"), [("cuda", 0), ("cuda:2", 2), ("3", 2), ("cpu:9999", 0), ("tpu", 1), ("0", 1)]
)
def test_devices_that_are_not_there_are_refused(devices, visible):
    with pytest.raises(SkipbenchError, match="--devices"):
        pool.parse_devices(devices, visible)


def test_runs_spread_over_gpus_and_share_one_only_where_they_fit():
    gpus = pool.make_pool({0: 10 * GB, 2: 10 * GB}, 16, 64 * GB, 20, 1, None, per_gpu=4)
    claims = [gpus.claim(4 * GB) for _ in range(5)]
    assert [claim and claim[0].name for claim in claims] == ["cuda:0", "cuda:2", "cuda:0", "cuda:2", None]
    gpus.release(claims[1], 4 * GB)
    assert gpus.claim(50 * GB) is None
    gpus.release(claims[3], 4 * GB)
    assert gpus.claim(50 * GB)[0].name == "cuda:2"


@pytest.mark.parametrize(("cores", "host_gb", "at_once"), [(32, 64, 10), (4, 64, 4), (32, 16, 4), (1, 2, 2)])
def test_gpus_are_shared_only_as_far_as_the_host_allows(cores, host_gb, at_once):
    assert pool.make_pool({0: 80 * GB, 1: 80 * GB}, cores, host_gb * GB, 20, 1, None).at_once == at_once


def test_a_run_on_several_gpus_has_them_to_itself():
    gpus = pool.make_pool(dict.fromkeys(range(5), 80 * GB), 32, 64 * GB, 20, 2, None)
    assert [claim and [gpu.name[-1] for gpu in claim] for claim in (gpus.claim(GB) for _ in range(3))] == [
        ["0", "1"],
        ["2", "3"],
        None,
    ]


@pytest.mark.parametrize(("runs", "threads", "at_once"), [(1, 8, 1), (3, 2, 4), (50, 1, 8)])
def test_cores_go_to_runs_before_threads(runs, threads, at_once):
    cores = pool.make_pool({}, 8, 64 * GB, runs, 1, None)
    assert (cores.threads, cores.at_once) == (threads, at_once)


@pytest.mark.skipif(sys.platform != "linux", reason="the misbehaving join reads /proc")
def test_a_crash_or_a_kill_fails_that_run_alone_and_names_its_log():
    Path("odd.py").write_text(MISBEHAVING)
    arms = {
        how: {"model.short": {"kind": "custom", "source": "odd.py:Odd", "options": {"how": how}}}
        for how in ("crash", "die")
    }
    result = command("run", study_file(arms | {"sound": {}}, seeds=[0]), "--json", *OPTIONS)
    report = json.loads(result.stdout)
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert report["trained"] == 1 and "memory" in report["failures"]["die seed 0"]
    assert "Traceback" in Path(report["failures"]["crash seed 0"].partition("(log: ")[2][:-1]).read_text()


def test_a_probe_in_mid_training_is_estimated_with_its_one_replay():
    entry, trial = tiny(steps=1000), Trial(seconds_per_step=1, peak_memory_bytes=0, at_once=1)
    at_the_ends = trial.seconds(entry, False, [Gradients(at="init"), Gradients()])
    assert trial.seconds(entry, False, [Gradients(at=0.1), Gradients(at=0.3)]) == at_the_ends + 300


def test_a_model_that_cannot_be_built_stops_the_study_before_anything_trains():
    study = study_file({"sound": {}, "unsound": {"model": "vit", "model.width": 12, "model.patch": 3}})
    with pytest.raises(SkipbenchError, match=r"unsound: model\.patch"):
        skipbench.run_study(study, QUIET)
    assert not hashes("runs")


def test_runs_that_would_not_pair_with_finished_ones_are_refused_before_training():
    claims = [claim({"a": "a", "b": "b"})]
    arms = {"a": {}, "b": {"model.width": 2}}
    study = skipbench.load_study(study_file(arms, base={"recipe.precision": "auto"}, claims=claims))
    here = hardware.dtype_for("auto", "cpu")
    elsewhere = "fp32" if here == "bf16" else "bf16"
    save([made_up(study.arms[0].candidates[0], 1, 50, dtype=elsewhere)])
    with pytest.raises(
        SkipbenchError, match=f"a seed 1 was trained in {elsewhere}, but this hardware trains in {here}"
    ):
        skipbench.run_study(study, QUIET)
    assert len(hashes("runs")) == 1
    # Once that seed has all its arms, the others pair among themselves.
    save([made_up(study.arms[1].candidates[0], 1, 50, dtype=elsewhere)])
    assert skipbench.run_study(study, QUIET).trained == 4


def test_kills_lose_nothing_and_change_nothing():
    arms = {"a": {}, "b": {"model.width": 2}}
    study = study_file(arms, base=slowed() | {"track.samples": 16 * (24 + 7 * KILLS)}, seeds=[0, 1])
    lanes = f"--devices=cpu:{min(2, pool.available_cores())}"
    arguments = [*COMMAND, "run", study, "--checkpoint-seconds=0.2", *OPTIONS, lanes]
    chance, seen = random.Random(0), {}
    # A shell's background jobs ignore Ctrl-C, and the launcher would inherit that from tests started as one.
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    for kill in range(KILLS):
        started = time.time()
        launcher = subprocess.Popen(
            arguments, start_new_session=True, stdout=subprocess.DEVNULL, preexec_fn=heed_ctrl_c
        )
        wait_for(partial(progressed, started))
        time.sleep(chance.uniform(0.05, 0.9))
        send, number, status = [
            (os.kill, signal.SIGKILL, -9),
            (os.kill, signal.SIGTERM, 143),
            (os.killpg, signal.SIGINT, 130),
            (os.killpg, signal.SIGKILL, -9),
        ][kill % 4]
        send(launcher.pid, number)
        assert launcher.wait(90) == status
        wait_for(partial(group_is_gone, launcher.pid), 20)
        now = {path: path.read_bytes() for path in STORE.records.glob("*.run.json")}
        assert seen.items() <= now.items()
        seen = now
    Path("slow").unlink()
    assert not skipbench.run_study(study, QUIET).failures
    skipbench.run_study(study, replace(QUIET, out="whole"))
    assert hashes("runs") == hashes("whole") and len(list(STORE.records.glob("*.run.json"))) == 4


def progressed(since):
    try:
        return any(path.stat().st_mtime > since for path in Path("runs").glob("work/*/step-*.pt"))
    except FileNotFoundError:
        return False


def test_two_launchers_on_one_folder_train_each_run_once():
    Path("counted.py").write_text(
        "import os\nfrom skipbench.models.joins.sums import Add\n"
        "class Counted(Add):\n"
        "    def state_dict(self, *arguments, **options):\n"
        "        if options.get('prefix', '').endswith('0.0.join.'):\n"
        "            open(f'trained-by-{os.getpid()}', 'w').close()\n"
        "        return super().state_dict(*arguments, **options)\n"
    )
    study = study_file(
        {"a": {"model.short": {"kind": "custom", "source": "counted.py:Counted"}}}, base={"track.samples": 2400}
    )
    launchers = [
        subprocess.Popen([*COMMAND, "run", study, "--json", *OPTIONS], stdout=subprocess.PIPE) for _ in range(2)
    ]
    reports = [json.loads(launcher.communicate(timeout=200)[0]) for launcher in launchers]
    assert reports[0]["arms"] == reports[1]["arms"] and len(reports[0]["arms"]["a"]) == 3
    assert len(list(Path().glob("trained-by-*"))) == sum(report["trained"] for report in reports) == 3


def test_a_waiting_run_that_another_launcher_finished_is_not_started():
    jobs = [Job(Run(entry=tiny(), seed=seed), Store(Path("runs").resolve()), wandb="disabled") for seed in range(2)]
    ones, said = {job.run.id: 1 for job in jobs}, io.StringIO()
    train_here(tiny(), seed=1)
    with Display(jobs, ones, 1, Console(file=said)) as display:
        assert run_locally(jobs, ones, pool.make_pool({}, 1, GB, 2, 1, None), display) == {}
    assert display.trained_elsewhere == {jobs[1].run.id} and said.getvalue().count("by another process") == 1
    assert [job.store.log(job.run).exists() for job in jobs] == [True, False]


def test_runs_that_lack_only_probes_are_not_announced_as_training():
    jobs, said = [Job(Run(entry=tiny(), seed=n), Store(Path("runs")), trains=n < 1) for n in range(3)], io.StringIO()
    with Display(jobs, {job.run.id: 1 for job in jobs}, None, Console(file=said)):
        assert said.getvalue() == "Training 1 run and probing 2 runs.\n"


def test_the_last_run_is_not_expected_to_go_faster_for_having_the_machine_to_itself(monkeypatch):
    jobs = [Job(Run(entry=tiny(), seed=seed), Store(Path("runs")), trains=False) for seed in range(3)]
    clock = Mock(**{"monotonic.return_value": 0})
    monkeypatch.setattr("skipbench.bench.launch.progress.time", clock)
    display = Display(jobs, {job.run.id: 600 for job in jobs}, 2, Console(file=io.StringIO()))
    for now in (0, 1200):
        clock.monotonic.return_value = now
        for job in jobs[:2]:
            display.running(job, "cpu")
    for job in jobs[:2]:
        display.ended(job)
    assert display.time_left("{}") == "20 min"


@pytest.mark.parametrize(
    "entry",
    [
        tiny(6, model__norm="group", track__data__test=501),
        tiny(6, recipe__norm_group=8),
        tiny_unet(4, track__data__test=3, recipe__optimizer="sgd"),
    ],
    ids=["classification", "norm groups", "segmentation"],
)
def test_two_ranks_match_one_process(entry):
    alone, together = train_here(entry, out="alone"), skipbench.train(entry, launch=replace(QUIET, devices_per_run=2))
    weights = [checkpoints.load(next(Path(out, "weights").iterdir()))["network"] for out in ("alone", "runs")]
    task = skipbench.build_task(entry)
    for name, _ in task.network.named_parameters():
        torch.testing.assert_close(weights[0][name], weights[1][name], atol=1e-4, rtol=1e-3)
    assert together.environment.devices == 2 and together.run.id == alone.run.id
    task.network.load_state_dict(weights[1])
    scores = task.evaluate(load_data(entry, 0, None, "cpu").test_dataloader()).scores
    assert scores == {name: together.metrics[f"test_{name}"] for name in scores}


def test_ranks_that_would_change_batchnorms_groups_are_refused():
    with pytest.raises(SkipbenchError, match=r"recipe\.norm_group=8"):
        skipbench.train(tiny(), launch=replace(QUIET, devices_per_run=2))


def test_under_torchrun():
    settings = [f"--set={key}={json.dumps(value)}" for key, value in (TINY | {"model.norm": "group"}).items()]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    torchrun += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1", "-m", "skipbench"]
    arguments = ["train", "resnet20", "--data=shapes", "--steps=4", "--json", *settings, *OPTIONS]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    record = json.loads(
        subprocess.run([*torchrun, *arguments], stdout=subprocess.PIPE, env=environment, timeout=200).stdout
    )
    assert record["environment"]["devices"] == 2
    assert record["metrics"] == pytest.approx(train_here(tiny(model__norm="group"), out="alone").metrics, rel=1e-4)


def test_a_search_chooses_on_validation_and_reruns_on_fresh_seeds():
    search = {"grid": {"recipe.learning_rate": [1e9, 0.05], "model.short": ["add"]}}
    data = {"track.samples": 1600, "track.data": {"size": 16, "train": 800, "validation": 200, "test": 10}}
    study = study_file({"a": {"model.width": 8}}, search=search, seeds=[0], base=data)
    report = skipbench.run_study(study, QUIET).report
    runs = sorted((record.run.seed, record.run.entry.recipe.learning_rate) for record in STORE.results().runs.values())
    assert runs == [(0, 0.05), (1000, 0.05), (1000, 1e9)]
    assert "validation chose recipe.learning_rate = 0.05" in report.notes()[0]
    assert len(skipbench.leaderboard("runs").tracks[0].rows) == 1


def test_a_script_needs_no_main_guard():
    study = study_file({"a": {}}, seeds=[0])
    Path("script.py").write_text(
        f"import skipbench as s\nprint(s.run_study('{study}', s.Launch(wandb='disabled')).trained)"
    )
    assert subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, timeout=200).stdout == "1\n"


def test_the_fork_server_never_starts_cuda():
    code = """if True:
        import torch
        def started(*_): raise SystemExit("CUDA was started")
        torch._C._cuda_getDeviceCount = torch._C._cuda_init = started
        torch.cuda._device_count_nvml = lambda: 1
        torch.cuda._is_compiled = lambda: True
        import skipbench.bench.launch.preload
    """
    assert subprocess.run([sys.executable, "-c", code], timeout=200).returncode == 0


def test_only_trains_some_arms_of_the_same_study():
    path = study_file({"a": {}, "b": {"model.short": "none"}}, seeds=[0], claims=[claim({"a": "a", "b": "b"})])
    trained = [skipbench.run_study(skipbench.load_study(path, only=only), QUIET).trained for only in (["b"], [])]
    assert trained == [1, 1] and len(STORE.results().studies) == 1
