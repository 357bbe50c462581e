"""These run where there is a GPU."""

import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from helpers import QUIET, TINY_DATA, study_file, tiny, tiny_unet, train_here
from test_models import VARIANTS

import skipbench
from skipbench.bench.launch import mps
from skipbench.bench.probes.runner import measure
from skipbench.bench.probes.subject import Subject
from skipbench.bench.training import graphs, hardware
from skipbench.bench.training.tasks import load_data
from skipbench.bench.training.trial import TrialRun
from skipbench.configs import probes

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
GPU = replace(QUIET, devices="cuda:0")
ENTRIES = {"resnet": tiny(5), "vit": tiny(5, "denseformer", model__width=12, model__depth=2), "unet": tiny_unet(3)}


@pytest.mark.parametrize("entry", ENTRIES.values(), ids=ENTRIES)
def test_a_gpu_follows_the_cpus_losses_and_repeats_itself(entry):
    first, second = (skipbench.train(entry, launch=replace(GPU, out=out)) for out in ("first", "second"))
    assert first.environment.accelerator == "cuda" and first.weights_sha256 == second.weights_sha256
    assert dict(first.curves["loss"]) == pytest.approx(dict(train_here(entry).curves["loss"]), rel=0.02)


def test_a_study_and_its_probes_share_the_gpus_in_their_best_precision():
    probes = {kind: kind for kind in ("gradients", "lesions", "cka", "linear", "hessian")}
    study = study_file({"a": {"recipe.precision": "auto"}}, probes=probes, seeds=list(range(6)))
    result = skipbench.run_study(study, replace(GPU, devices="cuda", runs_per_gpu=3))
    assert result.trained == 6 and not result.failures
    assert {record.environment.dtype for record in result.report.readings.records("a")} == {
        "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp32"
    }


@pytest.mark.skipif(not shutil.which(mps.CONTROL), reason="MPS is not installed")
def test_runs_under_mps_end_with_the_weights_of_runs_alone(monkeypatch):
    served, leave = [], mps.Services.__exit__

    def spy(services, *error):
        served.extend(
            Path(each["CUDA_MPS_LOG_DIRECTORY"], "server.log").exists() for each in services.environments.values()
        )
        return leave(services, *error)

    monkeypatch.setattr(mps.Services, "__exit__", spy)
    study = study_file({"a": {"recipe.precision": "auto"}}, seeds=[0, 1])
    alone, together = (
        skipbench.run_study(study, replace(GPU, out=str(count), runs_per_gpu=count, mps=True)).report.readings.records(
            "a"
        )
        for count in (1, 2)
    )
    assert served == [True]
    assert [record.weights_sha256 for record in alone] == [record.weights_sha256 for record in together]


def assert_graph_is_exact(entry, monkeypatch):
    graphed = train_here(entry, out="graphed", device="cuda:0")
    monkeypatch.setattr(graphs, "suits", lambda *_: False)
    eager = train_here(entry, out="eager", device="cuda:0")
    assert dict(graphed.curves["loss"]) == pytest.approx(dict(eager.curves["loss"]), rel=0.05)
    assert graphed.weights_sha256 == eager.weights_sha256


@pytest.mark.parametrize("model", VARIANTS)
def test_a_graph_gives_every_model_the_eager_weights(model, monkeypatch):
    entry = tiny(6, recipe__precision="auto", recipe__learning_rate=0.01)
    assert_graph_is_exact(entry.replace(model=model), monkeypatch)


@pytest.mark.parametrize(
    ("model", "data", "settings"),
    [
        ("resnet20-he2015", "shapes", {}),
        ("vit", "shapes", {"track.data.size": 32}),
        ("srresnet", "shapes-tiny-sr2", {}),
        ("unet", "phantoms-tiny", {}),
        ("unet", "phantoms-tiny", {"model.deep_supervision": 1}),
        ("unet-add", "phantoms-tiny", {"model.long": "low-pass"}),
        ("highresnet-half", "phantoms-tiny", {}),
        ("densenet3d", "phantoms-tiny", {}),
    ],
)
def test_a_graph_gives_every_task_the_eager_weights(model, data, settings, monkeypatch):
    assert_graph_is_exact(skipbench.load_entry(model, data, 6, settings), monkeypatch)


PROBED = {
    "reuse": skipbench.load_entry("densenet40", "shapes", 4, TINY_DATA | {"model.depth": 10}),
    "positions": ENTRIES["vit"],
    "depth-weights": ENTRIES["vit"],
    "boundary": ENTRIES["unet"],
    "rewrite": tiny(model__norm="none"),
}


@pytest.mark.parametrize("spec", [kind() for kind in probes.AnyProbe.__args__], ids=lambda spec: spec.kind)
def test_each_probe_measures_on_a_gpu_what_it_does_on_a_cpu(spec):
    def values(device):
        entry = PROBED.get(spec.kind, ENTRIES["resnet"])
        subject = Subject(skipbench.build_task(entry).to(device), load_data(entry, 0, None, device), untrained=True)
        return measure(subject, spec).values

    hardware.tune_process(1)
    on_gpu, on_cpu = values("cuda:0"), values("cpu")
    assert on_gpu.keys() == on_cpu.keys()
    # The others draw random numbers on the device, or time it.
    if spec.kind not in ("hessian", "surface", "shattering", "memory", "rounding"):
        assert on_gpu == pytest.approx(on_cpu, rel=0.02, abs=0.01, nan_ok=True)


def test_a_compiled_run_follows_the_eager_one():
    eager, compiled = (skipbench.train(tiny(8), launch=replace(GPU, out=str(on), compile=on)) for on in (False, True))
    assert compiled.environment.compiled and not eager.environment.compiled
    assert dict(compiled.curves["loss"]) == pytest.approx(dict(eager.curves["loss"]), rel=0.02)


@pytest.mark.parametrize("name", ["resnet", "vit"])
def test_a_step_and_its_augmentation_never_wait_for_the_gpu(name):
    entry = ENTRIES[name]
    trial, data = TrialRun(entry, "cuda:0", "fp32"), skipbench.build_datamodule(entry.track, entry.recipe.batch)
    data.device = trial.device
    data.setup()
    # An epoch's first batch uploads that epoch's order.
    trial.batch = data.train_batch(0)
    trial.step()
    torch.cuda.set_sync_debug_mode("error")
    try:
        trial.batch = data.train_batch(1)
        trial.step()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert all(parameter.grad.isfinite().all() for parameter in trial.task.parameters())


def test_offloading_saves_gpu_memory():
    entries = [tiny_unet(model__offload=offload, track__task__patch=[64] * 3) for offload in (False, True)]
    kept, offloaded = (TrialRun(entry, "cuda:0", "fp32").peak_memory() for entry in entries)
    assert offloaded < 0.9 * kept


def test_hidden_gpus_are_not_used(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    arguments = [sys.executable, "-m", "skipbench", "train", "resnet20", "--data=shapes-tiny", "--devices=cuda"]
    assert "sees 0 GPUs" in subprocess.run(arguments, capture_output=True, text=True).stderr


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="there are not two GPUs")
def test_two_gpus_with_synchronised_norms_match_one():
    one = skipbench.train(tiny(5), launch=replace(GPU, out="one"))
    two = skipbench.train(tiny(5), launch=replace(GPU, devices="cuda:0,1", devices_per_run=2))
    assert dict(two.curves["loss"]) == pytest.approx(dict(one.curves["loss"]), rel=0.01)
