"""These run where there is a GPU."""

import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from helpers import QUIET, study_file, tiny, tiny_unet, train_here

import skipbench
from skipbench.bench.training.trial import TrialRun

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
    result = skipbench.run_study(study, replace(GPU, devices="cuda"))
    assert result.trained == 6 and not result.failures
    assert {record.environment.dtype for record in result.report.readings.records("a")} == {
        "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp32"
    }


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
