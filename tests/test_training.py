import errno
import getpass
import json
import os
import signal
import socket
from pathlib import Path

import lightning
import numpy as np
import pytest
import torch
from helpers import ROOT, TINY_DATA, dotted, tiny, tiny_unet, train_here

import skipbench
from skipbench.bench.jobs import Interrupted
from skipbench.bench.report.records import unpack
from skipbench.bench.report.store import Store
from skipbench.bench.training import checkpoints, recipes
from skipbench.bench.training.task import Task
from skipbench.bench.training.tasks import load_data
from skipbench.configs.entries import Run

STORE = Store(Path("runs"))


def weights_of(record):
    return checkpoints.load(STORE.weights(STORE.record(record.run)))["network"]


def stop_after(step, entry, monkeypatch, **options):
    original = Task.training_step

    def signalling(task, *arguments):
        if task.step + 1 == step:
            os.kill(os.getpid(), signal.SIGTERM)
        return original(task, *arguments)

    with monkeypatch.context() as patch, pytest.raises(Interrupted):
        patch.setattr(Task, "training_step", signalling)
        train_here(entry, **options)
    return sorted(STORE.work(Run(entry=entry)).glob("step-*.pt"))


def test_a_record_is_whole_anonymous_and_all_that_is_left_beside_the_weights():
    record = train_here(tiny(300, recipe__batch=4))
    labels = load_data(record.run.entry, 0, None, "cpu").examples("test", 0, 31)[1].numpy()
    predicted = np.frombuffer(unpack(record.predictions, 31), np.uint8)
    assert record.metrics["test_accuracy"] == pytest.approx(100 * (predicted == labels).mean())
    assert len(record.curves["loss"]) == 100 and record.curves["loss"][-1][0] == 300
    assert record.weights_sha256 == checkpoints.weights_sha256(weights_of(record))
    assert record.cost.parameters == skipbench.describe(record.run.entry).parameters
    text = STORE.record(record.run).read_text()
    for private in (f'"{socket.gethostname()}"', f'"{getpass.getuser()}"', str(Path.cwd()), str(ROOT)):
        assert private not in text
    assert not list(Path("runs/work").iterdir())


def test_training_learns():
    assert train_here(tiny(150, model__width=8, track__task__shift=0)).metrics["train_accuracy"] > 70


@pytest.mark.parametrize(
    "entry",
    [
        tiny(11, model__dropout=0.2, model__stochastic_depth=0.2),
        tiny(11, "vit", model__width=12, model__depth=2, model__dropout=0.2, recipe__precision="bf16"),
        tiny_unet(11, model__dropout=0.2),
    ],
    ids=["resnet", "vit-bf16", "unet"],
)
def test_a_resumed_run_ends_with_the_same_weights_and_curves(entry, monkeypatch):
    whole = train_here(entry, out="whole")
    for step in (3, 4, 10):
        stop_after(step, entry, monkeypatch)
    resumed = train_here(entry)
    assert (resumed.weights_sha256, resumed.curves, resumed.metrics) == (
        whole.weights_sha256,
        whole.curves,
        whole.metrics,
    )


@pytest.mark.parametrize("damage", ["cut", "flipped bit"])
def test_a_damaged_checkpoint_falls_back_to_the_one_before(damage, monkeypatch, caplog):
    entry = tiny(8)
    *_, newest = saved = stop_after(5, entry, monkeypatch, checkpoint_seconds=0)
    assert len(saved) == 2
    content = bytearray(newest.read_bytes())
    weight = checkpoints.load(newest)["network"]["head.1.bias"].numpy().tobytes()
    content[content.index(weight)] ^= 1
    newest.write_bytes(content[:500] if damage == "cut" else content)
    assert checkpoints.load_latest(newest.parent)["history"]["step"] == 4
    assert train_here(entry).weights_sha256 == train_here(entry, out="whole").weights_sha256


def test_a_full_disk_costs_checkpoints_and_not_the_run(monkeypatch):
    fsync = os.fsync

    def full_while_room_is_reserved(file):
        if list(Path("runs/work").glob("*/reserved")):
            raise OSError(errno.ENOSPC, "No space left on device")
        fsync(file)

    monkeypatch.setattr(os, "fsync", full_while_room_is_reserved)
    assert train_here(tiny(), checkpoint_seconds=0).weights_sha256 == train_here(tiny(), out="whole").weights_sha256


def test_divergence_is_a_result():
    record = train_here(tiny(40, model__norm="none", recipe__learning_rate=1e9))
    assert record.diverged and not record.metrics and record.score("test_accuracy") == 10


def test_norm_groups_are_batches_of_their_own():
    entry = tiny(recipe__norm_group=8)
    inputs, labels = load_data(entry, 0, None, "cpu").train_batch(0)
    whole = skipbench.build_task(tiny())
    halves = [whole.training_loss(half) for half in zip(inputs.split(8), labels.split(8), strict=True)]
    torch.testing.assert_close(skipbench.build_task(entry).training_loss((inputs, labels)), sum(halves) / 2)


def test_the_papers_schedule():
    entry = skipbench.load_entry("resnet110-he2016", "cifar10-he2015")
    rates = [recipes.learning_rate(entry, step) for step in (0, 399, 400, 31_999, 32_000, 48_000, 63_999)]
    assert entry.steps == 64_000 and rates == pytest.approx([0.01, 0.01, 0.1, 0.1, 0.01, 0.001, 0.001])


@pytest.mark.parametrize(
    ("precision", "dtype"),
    [("fp16-true", torch.float16), ("bf16-true", torch.bfloat16), ("fp64", torch.float64), ("bf16", torch.float32)],
)
def test_true_precisions_hold_the_weights_themselves(precision, dtype):
    record = train_here(tiny(2, recipe__precision=precision))
    assert weights_of(record)["stem.0.weight"].dtype == dtype and record.environment.dtype == precision


def test_attention_only_fine_tuning_at_another_resolution_moves_nothing_else():
    settings = {"model__width": 12, "model__depth": 1, "model__short": "layerscale"}
    parent = train_here(tiny(3, "vit", **settings))
    child = tiny(3, "vit", track__data__size=12, recipe__train_only="attention", **settings).replace(
        parent=parent.run.entry
    )
    before, after = (
        weights_of(parent),
        weights_of(train_here(child, parent_weights=STORE.weights(STORE.record(parent.run)))),
    )
    moved = {
        name.removesuffix(".weight").removesuffix(".bias")
        for name in before
        if not torch.equal(before[name], after[name])
    }
    attention = "body.0.0.branch.0.branch.0.1"
    assert moved == {"stem.position", "head.output", f"{attention}.qkv", f"{attention}.output"}


def test_super_resolution_is_scored_per_image_beside_bicubic():
    entry = skipbench.load_entry("srresnet", "shapes-tiny-sr2", 5, {"recipe.precision": "fp32"})
    record = train_here(entry)
    small, full = load_data(entry, 0, None, "cpu").examples("test", 0, 200)
    enlarged = torch.nn.functional.interpolate(small, scale_factor=2, mode="bicubic")
    error = ((enlarged * 0.25 + 0.475).clamp(0, 1) - (full * 0.25 + 0.475)).square().mean((1, 2, 3))
    assert record.metrics["test_bicubic_psnr"] == pytest.approx((-10 * error.log10()).mean().item(), abs=1e-3)
    assert 0 < record.metrics["test_ssim"] < record.metrics["test_bicubic_ssim"] < 1


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("entry", [tiny(10), tiny_unet(4)], ids=["classification", "segmentation"])
def test_the_modules_give_the_same_run_in_a_users_own_trainer(entry):
    task, data = skipbench.build_task(entry), skipbench.build_datamodule(entry.track, entry.recipe.batch)
    trainer = lightning.Trainer(max_steps=entry.steps, accelerator="cpu", enable_progress_bar=False)
    trainer.fit(task, data)
    scores, record = trainer.test(task, data, verbose=False)[0], train_here(entry)
    assert checkpoints.weights_sha256(task.network.state_dict()) == record.weights_sha256
    assert scores[entry.track.metric] == pytest.approx(record.metrics[entry.track.metric])


GOLDEN = ROOT / "tests" / "golden_losses.json"
GOLDEN_CASES = {
    "resnet": lambda: tiny(3),
    "densenet": lambda: skipbench.load_entry(
        "densenet40", "shapes", 3, TINY_DATA | dotted({"model__depth": 10, "recipe__precision": "fp32"})
    ),
    "highresnet": lambda: tiny(3, "highresnet"),
    "vit": lambda: tiny(3, "vit", model__width=12, model__depth=2),
    "denseformer": lambda: tiny(3, "denseformer", model__width=12, model__depth=2),
    "unet": lambda: tiny_unet(3),
    "super-resolution": lambda: skipbench.load_entry("srresnet", "shapes-tiny-sr2", 3, {"recipe.precision": "fp32"}),
}


@pytest.mark.parametrize("family", GOLDEN_CASES)
def test_results_change_only_with_the_numerics_version(family):
    """If this fails on purpose, raise NUMERICS and add the new losses under the new version. Never edit old ones."""
    entry = GOLDEN_CASES[family]()
    losses = [loss for _, loss in train_here(entry).curves["loss"]]
    assert losses == pytest.approx(json.loads(GOLDEN.read_text())[str(entry.numerics)][family], rel=5e-4)
