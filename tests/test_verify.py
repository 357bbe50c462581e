import json
import re
import shutil
from pathlib import Path

import pytest
from helpers import QUIET, ROOT, tiny_unet, train_here

import skipbench
from skipbench.bench.report import store
from skipbench.configs.errors import SkipbenchError


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    out = tmp_path_factory.mktemp("trained")
    entry = skipbench.load_entry("resnet20", "shapes-tiny", settings={"model.depth": 8, "model.width": 4})
    for seed in range(3):
        train_here(entry, seed, out)
    return out


@pytest.fixture
def submitted(trained):
    return skipbench.submit(trained, "results")


def edit(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def on_track(**changes):
    return lambda record: record["run"]["entry"]["track"].update(changes)


def test_a_submission_passes_and_the_board_says_what_was_checked(trained, submitted):
    assert len(submitted) == 3 and skipbench.submit(trained, "results") == []

    def checked():
        return skipbench.leaderboard("results").tracks[0].rows[0].checked

    assert checked() == "nothing"
    for rerun, level in ((False, "predictions"), (True, "rerun"), (False, "rerun")):
        found = skipbench.verify("results", QUIET, rerun)
        found.stamp(Path("results"))
        assert not found.problems and checked() == level
    edit(submitted[1], lambda record: record["metrics"].update(test_accuracy=99))
    assert checked() == "nothing"


FAULTS = {
    "its own predictions score": lambda paths: edit(paths[0], lambda r: r["metrics"].update(test_accuracy=99.0)),
    "not where its own curve ends": lambda paths: edit(paths[0], lambda r: r["metrics"].update(val_accuracy=99.0)),
    "missing seed: resnet20 on shapes-tiny lacks 1": lambda paths: paths[1].unlink(),
    "duplicated seed: .* is also": lambda paths: shutil.copy(paths[0], "results/copy.run.json"),
    "duplicated seed: its weights": lambda paths: edit(
        Path(shutil.copy(paths[0], paths[1])), lambda r: r["run"].update(seed=1)
    ),
    "its budget is 800 samples, but the track shapes-tiny has 1,600": lambda paths: edit(
        paths[0], on_track(samples=800)
    ),
    "its curve ends at step 6,": lambda paths: edit(
        paths[0], lambda r: r["curves"].update(loss=r["curves"]["loss"][:6])
    ),
    r"other data.*data\.train": lambda paths: edit(paths[0], on_track(data={"kind": "shapes", "train": 99})),
    "not on the track shapes-tiny: seeds": lambda paths: edit(paths[0], on_track(seeds=[0])),
    "format 2 is newer": lambda paths: edit(paths[0], lambda r: r.update(format=2)),
    "truncated": lambda paths: paths[0].write_bytes(paths[0].read_bytes()[:500]),
    "larger than the limit": lambda paths: paths[0].write_bytes(bytes(store.MAX_RECORD_BYTES + 1)),
    "predictions are damaged": lambda paths: edit(paths[0], lambda r: r.update(predictions="AAAA")),
    "lacks its predictions": lambda paths: edit(paths[0], lambda r: r.update(predictions=None)),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_verify_names_the_cause(submitted, cause):
    FAULTS[cause](submitted)
    assert any(re.search(cause, problem) for problem in skipbench.verify("results").problems)


def test_an_incomplete_entry_is_not_submitted(trained):
    next(Path(shutil.copytree(trained, "runs"), "records").iterdir()).unlink()
    with pytest.raises(SkipbenchError, match="missing seed"):
        skipbench.submit("runs", "results", ["resnet20"])
    assert not Path("results").exists()


def test_a_study_builds_on_published_records_copied_into_its_folder(submitted):
    shutil.copytree("results", "runs/records")
    study = Path("more.yaml")
    base = {"model": "resnet20", "track": "shapes-tiny", "model.depth": 8, "model.width": 4}
    study.write_text(json.dumps({"base": base, "arms": {"published": {}, "new": {"model.short": "none"}}}))
    pending = [run.entry.name for run, seconds in skipbench.forecast(study, QUIET).runs if seconds]
    assert pending == ["new"] * 3


def test_dice_is_recomputed_and_psnr_needs_a_rerun():
    resolving = skipbench.load_entry("srresnet", "shapes-tiny-sr2", 3, {"track.seeds": [0]})
    paths = {}
    for entry in (tiny_unet(track__seeds=[0]), resolving):
        paths[entry.track.metric] = Path("runs/records", f"{train_here(entry).run.id}.run.json")
    assert sorted(skipbench.verify("runs").checked.values()) == ["consistency", "predictions"]
    original = paths["test_dice"].read_text()
    for name, path in paths.items():
        edit(path, lambda record, name=name: record["metrics"].update({name: record["metrics"][name] + 0.05}))
    assert ["test_dice" in problem for problem in skipbench.verify("runs").problems] == [True]
    paths["test_dice"].write_text(original)
    assert ["training it again" in problem for problem in skipbench.verify("runs", QUIET, rerun=True).problems] == [
        True
    ]


def test_the_published_records_open_and_are_consistent():
    found = skipbench.verify(ROOT / "results")
    assert found.checked and not found.problems
