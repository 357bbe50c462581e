"""Every bundled study, for a few steps."""

from dataclasses import replace

import pytest
from helpers import QUIET

import skipbench
from skipbench.configs import files

FEW_STEPS = {"track.samples": 8, "recipe.batch": 4, "track.data": {"train": 8, "validation": 2, "test": 2}}


@pytest.mark.parametrize("name", files.bundled("study"))
def test_a_study_runs_and_reports(name):
    study = skipbench.load_study(
        name, "quick", seeds=1, settings=FEW_STEPS | ({"recipe.batch": 1} if name == "memory" else {})
    )
    probes = {key: p.replace(examples=8) if hasattr(p, "examples") else p for key, p in study.probes.items()}
    arms = [arm.replace(candidates=arm.candidates[:1]) for arm in study.arms]
    result = skipbench.run_study(study.replace(probes=probes, arms=arms), replace(QUIET, devices="cpu:1"), quiet=True)
    readings, text = result.report.readings, (result.folder / "report.md").read_text()
    assert not result.failures and ".png)" in text
    for arm in study.arms:
        assert len(readings.records(arm.name)) == study.train
        assert all(readings.probes(arm.name, probe) for probe in arm.probes)
