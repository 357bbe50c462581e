import numpy as np
import pytest
from helpers import claim, made_up, save, scored_study, study_file
from scipy import stats

import skipbench
from skipbench.bench.report.readings import Readings
from skipbench.bench.report.statistics import Estimate, decide, decide_all
from skipbench.bench.report.study_report import StudyReport

TRIALS = 10_000
BETTER, SAME = {"a": "a", "b": "b"}, {"a": "a", "relation": "same", "b": "b"}


def experiments(true_difference, seeds, spread=0.5, count=TRIALS):
    draws = np.random.RandomState(seeds).normal(true_difference, spread, (count, seeds))
    return [Estimate.of(row) for row in draws.tolist()]


def verdict(scores, *conditions):
    study, store = scored_study(scores, [claim(*conditions)])
    return StudyReport(Readings(study, store.results())).verdicts[0]


def test_the_interval_is_scipys_paired_t_interval():
    a, b = [71.2, 69.9, 72.4, 70.1], [68.0, 68.8, 69.1, 66.5]
    assert verdict({"a": a, "b": b}, BETTER).contrasts[0].summary()[1:] == pytest.approx(
        stats.ttest_rel(a, b).confidence_interval()
    )


@pytest.mark.parametrize("seeds", [3, 5, 10])
def test_intervals_cover(seeds):
    covered = [low <= 2 <= high for low, high in (each.interval() for each in experiments(2, seeds))]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.007)


@pytest.mark.parametrize("seeds", [3, 5])
@pytest.mark.parametrize(
    ("relation", "truth", "false_outcome"),
    [
        ("better", 0.999, "supported"),
        ("better", 1.001, "contradicted"),
        ("no-worse", -1.001, "supported"),
        ("no-worse", -0.999, "contradicted"),
        ("same", 1.001, "supported"),
        ("same", 0.999, "contradicted"),
    ],
)
def test_false_verdicts_stay_under_five_percent_at_the_margin(seeds, relation, truth, false_outcome):
    assert 0 < np.mean([decide(each, relation, 1.0) == false_outcome for each in experiments(truth, seeds)]) <= 0.05


def test_many_conditions_do_not_inflate_false_contradictions():
    found = experiments(1.05, 3, count=6 * TRIALS)
    claims = [[(each, "better", 1.0) for each in found[start : start + 6]] for start in range(0, len(found), 6)]
    assert np.mean([decide_all(conditions) == "contradicted" for conditions in claims]) <= 0.05


@pytest.mark.parametrize(
    ("a", "condition", "label"),
    [
        ([53, 63.1, 72.9], BETTER, "supported"),
        ([50.5, 60.4, 70.6], BETTER, "contradicted"),
        ([50, 63, 71], BETTER, "inconclusive"),
        ([53, 63], BETTER, "no verdict"),
        ([50.1, 60, 69.9, 80, 90.1], SAME, "supported"),
        ([50.1, 60, 69.9], SAME, "supported (exploratory)"),
        ([47, 57.1, 66.9, 77, 87], SAME, "contradicted"),
        ([49.6, 59.5, 69.4], BETTER | {"relation": "no-worse"}, "supported"),
        ([47, 57.1, 66.9], BETTER | {"metric": "test_loss", "margin": 1}, "supported"),
        ([50, 51, 52], {"a": "a", "relation": "lower", "value": 60}, "supported"),
    ],
)
def test_the_rule(a, condition, label):
    assert verdict({"a": a, "b": [50, 60, 70, 80, 90][: len(a)]}, condition).label == label


def test_a_gap_that_grows_and_a_claim_that_needs_all_its_conditions():
    scores = {"a": [70, 71, 72], "b": [40, 41.2, 42], "c": [60, 61, 62.1], "d": [55, 56, 57]}
    gap = {"a": ["a", "b"], "b": ["c", "d"]}
    found = verdict(scores, gap)
    assert found.outcome == "supported" and found.contrasts[0].summary()[0] == pytest.approx(24.9)
    assert verdict(scores, gap, {"a": "d", "b": "c"}).outcome == "contradicted"


def test_an_inconclusive_verdict_says_how_many_seeds_would_decide():
    gain = Estimate.of([1, 2, 3])
    needed = next(n for n in range(4, 99) if stats.t.ppf(0.975, n - 1) * gain.deviation / n**0.5 < gain.mean - 1)
    assert f"about {needed} seeds" in verdict({"a": [51, 52, 53], "b": [50] * 3}, BETTER).notes[0]


def test_a_diverged_seed_takes_the_worst_score():
    found = verdict({"a": [60, 60, 60], "b": [50, None, 50]}, BETTER)
    assert found.contrasts[0].summary()[0] == pytest.approx((10 + 50 + 10) / 3)
    assert "Diverged" in " ".join(found.notes)


def test_arms_at_chance_support_no_sameness():
    assert verdict({"a": [10.1, 10, 10, 10, 10], "b": [10, 10.1, 10, 10, None]}, SAME).outcome == "inconclusive"


def test_runs_of_different_dtypes_do_not_pair():
    study, store = scored_study({"a": [60, 61, 62], "b": [50, 50, 50]}, [claim(BETTER)])
    save([made_up(study.arms[0].candidates[0], 1, 61, dtype="bf16")])
    found = StudyReport(Readings(study, store.results())).verdicts[0]
    assert found.outcome == "no verdict" and "bf16 and fp32" in found.notes[0]


def test_other_seeds_or_settings_are_departures():
    path = study_file({"a": {}})
    assert not skipbench.load_study(path, seeds=3).departures
    assert (
        skipbench.load_study(path, seeds=4).departures
        and skipbench.load_study(path, settings={"model.width": 2}).departures
    )


def test_a_margin_moved_after_the_results_is_marked_and_hides_nothing():
    study, store = scored_study({"a": [50.5, 60.4, 70.6], "b": [50, 60, 70]}, [claim(BETTER)])
    store.declare(study.replace(claims=[claim(BETTER | {"margin": 0.1, "metric": "test_accuracy"})]), store.results())
    labels = {report.title: report.verdicts[0].label for report in skipbench.leaderboard("runs").studies}
    assert labels == {"study (version 1)": "contradicted", "study (version 2)": "supported (exploratory)"}


def test_a_probe_changed_after_the_results_marks_the_claims_that_rest_on_it():
    claims = [claim(BETTER | {"metric": "level.score"}), claim(BETTER)]
    probes = {"level": {"kind": "at-loss", "loss": 1.0}}
    study, store = scored_study({"a": [60, 61, 62], "b": [50, 50, 50]}, claims, probes=probes)
    changed = study.replace(probes={"level": {"kind": "at-loss", "loss": 2.0}})
    store.declare(changed, store.results())
    for version, expected in ((study, [False, False]), (changed, [True, False])):
        readings = Readings(version, store.results())
        assert [readings.came_after_its_results(each) for each in version.claims] == expected


def test_seeds_or_claims_added_after_the_results_are_exploratory_and_the_rest_are_not():
    study, store = scored_study({"a": [60, 61, 62], "b": [50, 50, 50]}, [claim(BETTER)])
    added = claim(BETTER | {"metric": "val_accuracy", "margin": 1})
    save([made_up(arm.candidates[0], 3, 55) for arm in study.arms])
    labels = []
    for version in (study.replace(claims=[*study.claims, added]), study.replace(seeds=[0, 1, 2, 3])):
        store.declare(version, store.results())
        labels += [each.exploratory for each in StudyReport(Readings(version, store.results())).verdicts]
    assert labels == [False, True, True]
