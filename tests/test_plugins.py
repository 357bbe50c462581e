import json
import shutil
import sys
from pathlib import Path

import pytest
import torch
from helpers import QUIET, ROOT, tiny, train_here

import skipbench
from skipbench.configs.errors import SkipbenchError


@pytest.fixture
def examples():
    return Path(shutil.copytree(ROOT / "examples", "mine"))


def entry_ids(examples):
    return [arm.candidates[0].id for arm in skipbench.load_study(examples / "own_parts.yaml").arms]


def append(path, text="\n# edited\n"):
    path.write_text(path.read_text() + text)


def test_the_examples_train_and_can_be_probed_later(examples):
    result = skipbench.run_study(skipbench.load_study(examples / "own_parts.yaml", seeds=1), QUIET)
    records = [result.report.readings.records(arm)[0] for arm in ("residual", "orthogonal")]
    assert not result.failures and all(record.metrics["test_accuracy"] > 50 for record in records)
    assert skipbench.probe("orthogonal", ["lesions"], launch=QUIET)[0].values["all"] > 0
    assert not any(str(Path.cwd()) in path.read_text() for path in Path("runs/records").iterdir())


def test_editing_a_file_changes_the_ids_that_depend_on_it(examples):
    first = entry_ids(examples)
    assert entry_ids(Path(shutil.copytree(examples, "moved"))) == first
    append(examples / "own_join.py")
    second = entry_ids(examples)
    assert [a == b for a, b in zip(first, second, strict=True)] == [True, True, False]
    for name in ("own_model.py", "own_data.py"):
        append(examples / name)
        before, second = second, entry_ids(examples)
        assert not set(before) & set(second)


@pytest.mark.parametrize("source", ["mine/own_join.py:Orthogonal", "mine.own_join:Orthogonal"])
def test_a_join_plugs_into_a_bundled_family_and_its_imports_count(examples, source, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (examples / "__init__.py").touch()
    (examples / "sibling.py").write_text("X = 1")
    append(examples / "own_join.py", "\n\ndef unused():\n    import sibling\n")
    entry = tiny(model__short={"kind": "custom", "source": source})
    assert train_here(entry).wiring[0].join == "Orthogonal"
    append(examples / "sibling.py")
    assert tiny(model__short={"kind": "custom", "source": source}).id != entry.id
    with pytest.raises(SkipbenchError, match="changed after this run was planned"):
        skipbench.build_task(entry)


def test_a_users_data_is_known_by_its_content(examples):
    torch.save(torch.tensor(1.0), "scale.pt")
    path = examples / "own_data.py"
    path.write_text(path.read_text().replace("phase.sin()", 'torch.load("scale.pt") * phase.sin()'))
    before = entry_ids(examples)
    torch.save(torch.tensor(2.0), "scale.pt")
    assert entry_ids(examples) != before


@pytest.mark.parametrize(
    ("code", "source", "words"),
    [
        ("", "absent.py:Mine", "no file"),
        ("", "absent.module:Mine", "cannot find"),
        ("", "own.py", "file.py:Name"),
        ("class Mine(:", "own.py:Mine", r"own\.py, line 1"),
        ("class Minee: ...", "own.py:Mine", "Did you mean 'Minee'"),
        ("\n1 / 0", "own.py:Mine", r"own\.py, line 2: ZeroDivisionError"),
        ("def Mine(site): return 3", "own.py:Mine", "subclass"),
    ],
)
def test_a_fault_in_a_users_code_is_located(code, source, words):
    Path("own.py").write_text(code)
    with pytest.raises(SkipbenchError, match=words):
        skipbench.describe(tiny(model__short={"kind": "custom", "source": source}))


def test_reading_or_verifying_a_record_never_runs_the_code_it_names(examples):
    append(examples / "own_join.py", "\nopen('ran', 'w').close()\n")
    entry = tiny(model__short={"kind": "custom", "source": "mine/own_join.py:Orthogonal"}, track__seeds=[0])
    train_here(entry)
    Path("ran").unlink()
    shutil.copy(examples / "own_join.py", ".")
    found = skipbench.verify("runs", QUIET, rerun=True)
    assert skipbench.leaderboard("runs").tracks and not found.problems and "not rerun" in found.notes[0]
    (path,) = Path("runs/records").iterdir()
    content = json.loads(path.read_text())
    content["run"]["entry"]["model"]["short"]["folder"] = "."
    path.write_text(json.dumps(content))
    assert "may not name a file" in skipbench.verify("runs", QUIET, rerun=True).problems[0]
    assert not Path("ran").exists()


def test_an_everyday_model_with_no_joins_trains():
    Path("net.py").write_text("""
from torch import nn
class Net(nn.Module):
    def __init__(self, spec, shape):
        super().__init__()
        self.conv, self.out = nn.Conv2d(3, 4, 3), nn.Linear(4 * 14 * 14, shape.outputs)
    def forward(self, x):
        return self.out(self.conv(x).view(len(x), -1))
""")
    Path("net.yaml").write_text("model: {family: custom, source: 'net.py:Net'}")
    assert train_here(skipbench.load_entry("net.yaml", "shapes-tiny", 2)).metrics
