"""Looking up a study's numbers by arm, seed and metric, whether a run or a probe gave them."""

from dataclasses import dataclass
from functools import cached_property

from skipbench.bench.report.records import ProbeRecord, RunRecord, probe_id
from skipbench.bench.report.selection import chosen_entry
from skipbench.bench.report.store import Results
from skipbench.configs.entries import Entry, Run
from skipbench.configs.metrics import Metric
from skipbench.configs.probes import ProbeSpec
from skipbench.configs.studies import Arm, Claim, Condition, Study, metrics_on_offer


class Undecidable(Exception):
    """The records cannot bear on the question; the message says why."""


@dataclass(frozen=True)
class Readings:
    study: Study
    results: Results

    @cached_property
    def arms(self) -> dict[str, Arm]:
        return {arm.name: arm for arm in self.study.arms}

    @cached_property
    def entries(self) -> dict[str, Entry | None]:
        return {arm.name: chosen_entry(self.study, arm, self.results.runs) for arm in self.study.arms}

    @cached_property
    def runs(self) -> dict[str, list[Run]]:
        seeds = self.study.seeds
        return {
            arm: [Run(entry=entry, seed=seed) for seed in seeds] if entry else [] for arm, entry in self.entries.items()
        }

    def records(self, arm: str) -> list[RunRecord]:
        return [self.results.runs[run.id] for run in self.runs.get(arm, ()) if run.id in self.results.runs]

    def probes(self, arm: str, name: str) -> list[ProbeRecord]:
        keys = [probe_id(run, self.study.probes[name]) for run in self.runs[arm] if name in self.arms[arm].probes]
        return [self.results.probes[key] for key in keys if key in self.results.probes]

    def about(self, arm: str, metric: str) -> Metric:
        if arm not in self.arms:
            raise Undecidable(f"The study has no arm {arm}.")
        offered = metrics_on_offer(self.arms[arm].candidates[0].track, self.study.probes)
        if metric not in offered:
            raise Undecidable(f"{arm} has no {metric}.")
        return offered[metric]

    def values(self, arm: str, metric: str) -> list[float]:
        """One for each of the study's seeds."""
        about, (probe, _, key) = self.about(arm, metric), metric.rpartition(".")
        found = self.probes(arm, probe) if probe else self.records(arm)
        if len(found) < len(self.study.seeds):
            raise Undecidable(f"{arm} has finished {len(found)} of its {len(self.study.seeds)} seeds.")
        values = []
        for record in found:
            value = record.values.get(key) if isinstance(record, ProbeRecord) else record.score(metric)
            if value is None or (about.in_logs and value <= 0):
                why = (
                    record.refused
                    if isinstance(record, ProbeRecord)
                    else "it diverged, and the score has no worst value"
                )
                raise Undecidable(
                    f"{arm} seed {record.run.seed} has no {about.label}: {why or 'it is zero or not finite'}."
                )
            values.append(value)
        return values

    def came_after_its_results(self, claim: Claim) -> bool:
        """Whether a later version of the study brought in this test, or these seeds, once its runs had finished."""
        study = self.study
        plans = [
            plan
            for plan in self.results.studies.values()
            if (plan.study.name, plan.study.scale) == (study.name, study.scale)
        ]
        stating = [
            plan.declared
            for plan in plans
            if plan.study.seeds == study.seeds
            and any(_test(study, claim) == _test(plan.study, other) for other in plan.study.claims)
        ]
        if not stating or not any(plan.declared < min(stating) and not plan.study.departures for plan in plans):
            return False
        arms = {arm for condition in claim.conditions for arm in condition.a + condition.b}
        return any(record.finished < min(stating) for arm in arms for record in self.records(arm))


def _test(study: Study, claim: Claim) -> list[tuple[Condition, ProbeSpec | None]]:
    """A probe's settings can steer a verdict as a margin can, so they are part of the test."""
    return [(each, study.probes.get((each.metric or "").rpartition(".")[0])) for each in claim.conditions]
