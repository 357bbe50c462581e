import json
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import QUIET, claim, made_up, save, scored_study, tiny, train_here

import skipbench
from skipbench.bench.report.markdown import leaderboard_markdown
from skipbench.bench.report.tables import markdown_text
from skipbench.configs.errors import SkipbenchError


def offline_runs():
    return sorted(Path("runs/wandb").glob("offline-run-*"))


def read_back(folder):
    dump = subprocess.run(
        [sys.executable, "-m", "wandb", "leet", "inspect", "--json", folder], capture_output=True, text=True, check=True
    )
    found = {"config": {}, "summary": {}, "history": []}

    for record in map(json.loads, dump.stdout.splitlines()):
        found["config"] |= record.get("run", record).get("config", {}).get("update", {})
        found["summary"] |= record.get("summary", {}).get("update", {})
        found["history"] += [record["history"]["item"]] if "history" in record else []
    return found


def test_an_offline_run_holds_the_records_config_metrics_and_curve():
    record = skipbench.train(tiny(), launch=replace(QUIET, wandb="offline"))
    (folder,) = offline_runs()
    found = read_back(folder)
    assert record.run.entry.model_dump(mode="json").items() <= found["config"].items()
    assert record.metrics.items() <= found["summary"].items()
    assert [(row["optimizer_step"], row["loss"]) for row in found["history"]] == list(record.curves["loss"])
    logged = next(folder.glob("*.wandb")).read_bytes()
    assert str(Path.cwd()).encode() not in logged and sys.executable.encode() not in logged
    assert skipbench.publish("runs") == 1


def test_the_published_tables_equal_the_markdown_and_publishing_twice_adds_nothing():
    scored_study({"a": [60, 61, 63], "b_|": [50, 50, 51]}, [claim({"a": "a", "b": "b_|"})])
    assert [skipbench.publish("runs") for _ in range(2)] == [7, 0] and len(offline_runs()) == 7
    text = leaderboard_markdown(skipbench.leaderboard("runs"))
    tables = {
        path.name.split("-")[0].split("_")[0]: json.loads(path.read_text())
        for path in Path("runs/wandb").glob("offline-run-*/files/media/table/*.json")
    }
    lines = [
        f"| {' | '.join(map(markdown_text, row))} |"
        for row in (tables["leaderboard"]["columns"], *tables["leaderboard"]["data"])
    ]
    assert lines == [
        line for line in text.split("## Tracks")[1].splitlines() if line.startswith("|") and "--:" not in line
    ]
    ((_, statement, outcome, evidence, _),) = tables["verdicts"]["data"]
    assert f"**{outcome.capitalize()}.** {statement}" in text and markdown_text(evidence) in text


def test_the_mean_of_five_folds_is_published_too():
    save(made_up(skipbench.load_entry("unet", f"hippocampus-fold{fold}"), 0, 0.7 + fold / 20) for fold in range(5))
    skipbench.publish("runs")
    (path,) = Path("runs/wandb").glob("offline-run-*/files/media/table/five-folds*.json")
    table = json.loads(path.read_text())
    assert [row[table["columns"].index("Dice")] for row in table["data"]] == ["0.8000"]


def test_online_without_a_login_or_a_server_fails_before_training(monkeypatch):
    with pytest.raises(SkipbenchError, match="needs a login"):
        skipbench.train(tiny(), launch=replace(QUIET, wandb="online"))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("WANDB_BASE_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("WANDB_API_KEY", "x" * 40)
        with pytest.raises(SkipbenchError, match="cannot reach W&B"):
            skipbench.train(tiny(), launch=replace(QUIET, wandb="online"))
    assert not Path("runs").exists()


def test_an_outage_during_a_run_costs_nothing(monkeypatch):
    def down(**_):
        raise ConnectionError("down")

    with monkeypatch.context() as patch:
        patch.setattr("wandb.init", down)
        assert train_here(tiny(), wandb="online").metrics
    assert skipbench.publish("runs") == 2
