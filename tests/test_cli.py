import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from helpers import ROOT, claim, command, made_up, save, study_file, tiny
from typer.testing import CliRunner

import skipbench
from skipbench.bench.cli import app
from skipbench.bench.launch import estimates
from skipbench.bench.report.store import write_text


def invoke(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def imports_torch(*arguments):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "skipbench", *map(str, arguments)], capture_output=True, text=True
    )
    assert result.returncode == 0
    return bool(re.search(r"\| +(torch|lightning)$", result.stderr, re.MULTILINE))


def test_a_study_from_start_to_leaderboard():
    study = study_file({"a [red]": {}, "b": {"model.short": "none"}}, claims=[claim({"a": "a [red]", "b": "b"})])
    assert "6 of 6 runs to train: about" in invoke("run", study, "--dry-run") and not Path("runs").exists()
    printed = invoke("run", study, "--wandb=disabled")
    assert (
        "a [red]" in printed
        and "generated shapes data" in printed
        and "95 % interval" in printed
        and "Trained 6 runs" in printed
    )
    assert Path("runs/reports/study/curves.png").exists()
    assert json.loads(invoke("run", study, "--json"))["trained"] == 0
    invoke("submit")
    assert "6 also passed" in invoke("verify", "--stamp")
    invoke("leaderboard", "results", "--csv=board.csv", "--latex=board.tex")
    assert "up to date" in invoke("leaderboard", "--check") and "A claim" in Path("leaderboard.md").read_text()
    Path("leaderboard.md").write_text("stale")
    assert command("leaderboard", "--check").returncode == 1


def test_train_describe_and_probe():
    settings = ["--data=shapes-tiny", "--set=model.depth=8", "--set=model.width=2"]
    record = json.loads(invoke("train", "resnet20", *settings, "--steps=2", "--json", "--wandb=disabled"))
    assert {"metrics", "train_samples_per_second", "weights_sha256"} <= record.keys()
    assert record["id"] in invoke("train", "resnet20", *settings, "--steps=2")
    described = json.loads(invoke("describe", "resnet20", *settings, "--json"))
    assert (described["parameters"], described["flops"]) == (record["cost"]["parameters"], record["cost"]["flops"])
    assert "skip_over_branch" in invoke("probe", record["id"][:6], "sizes", "--wandb=disabled")


def test_data_commands():
    assert "generated" in invoke("data", "get", "shapes-tiny")
    assert json.loads(invoke("data", "check", "phantoms", "--json"))["cases"] == {"train": 24, "val": 4, "test": 8}
    assert Path("runs/slices.png").exists()


def test_a_forecast_takes_no_speed_from_a_record_that_was_copied_in():
    study = study_file({"a": {}})
    slow = made_up(skipbench.load_study(study).arms[0].candidates[0], 0, 50).replace(train_samples_per_second=1e-9)
    store = save([slow])
    assert skipbench.forecast(study).seconds < 1e9
    write_text(store.weights(store.record(slow.run)), "")
    assert skipbench.forecast(study).seconds > 1e9


@pytest.mark.parametrize("options", [{"devices": "cuda"}, {"compile": True}, {"mps": True}])
def test_a_forecast_takes_no_speed_from_runs_with_other_device_options(options):
    study = study_file({"a": {}})
    slow = made_up(skipbench.load_study(study).arms[0].candidates[0], 0, 50).replace(train_samples_per_second=1e-9)
    store = save([slow])
    write_text(store.weights(store.record(slow.run)), "")
    before, now = skipbench.Launch(**{"devices": "cpu:1"} | options), skipbench.Launch(devices="cpu:1")
    estimates.remember(store, before, {})
    assert skipbench.forecast(study, before).seconds > 1e9
    assert skipbench.forecast(study, now).seconds < 1e9
    estimates.remember(store, now, {})
    assert skipbench.forecast(study, now).seconds < 1e9


def test_a_dry_run_tells_probing_from_training():
    study = study_file({"a": {}}, probes={"sizes": "sizes"})
    save([made_up(skipbench.load_study(study).arms[0].candidates[0], 0, 50)])
    assert "2 of 3 runs to train, and 1 only to probe: about" in invoke("run", study, "--dry-run")
    runs = json.loads(invoke("run", study, "--dry-run", "--json"))["runs"]
    assert [run["seed"] for run in runs if run["only_probes"]] == [0]


def test_light_commands_import_no_torch():
    study = study_file({"a": {}})
    records = [made_up(skipbench.load_study(study).arms[0].candidates[0], seed, 50 + seed) for seed in range(2)]
    store = save(records)
    write_text(store.weights(store.record(records[0].run)), "")
    for arguments in (["--help"], ["list"], ["leaderboard"], ["run", study, "--dry-run"]):
        assert not imports_torch(*arguments)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("run quikstart", "Did you mean 'quickstart'?"),
        ("run absent.yaml", "no study file"),
        ("run quickstart --scale paper", "unknown scale"),
        ("run quickstart --only plain9", "Did you mean 'plain8'?"),
        ("run quickstart --set model.depth=9", "6n+2"),
        ("run quickstart --set depth", "key=value"),
        ("train resnet20 --data cifar1", "Did you mean 'cifar10'?"),
        ("train resnet20 --data shapes --seed -1", "seed"),
        ("probe abc", "unknown run"),
        ("probe resnet20 gradient", "Did you mean 'gradients'?"),
        ("leaderboard nowhere", "no folder"),
        ("leaderboard --output file/board.md", "file"),
    ],
)
def test_bad_input_gets_one_message_and_no_traceback(arguments, words):
    save([made_up(tiny(), 0, 50)])
    Path("file").touch()
    result = command(*arguments.split())
    assert result.returncode == 1 and words in result.stderr and len(result.stderr.splitlines()) == 1


def test_every_command_in_the_docs_parses():
    text = "\n".join(path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    blocks = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL))
    lines = re.findall(r"^(?:scripts/)?skipbench (.+)$", blocks, re.MULTILINE)
    assert len(lines) > 20
    for line in lines:
        arguments, found = shlex.split(line, comments=True), typer.main.get_command(app)
        while hasattr(found, "commands"):
            found = found.commands[arguments.pop(0)]
        found.make_context("skipbench", arguments)
