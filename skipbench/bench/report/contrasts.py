"""One condition of a claim, measured: the paired difference and its wording."""

import math
from dataclasses import dataclass
from statistics import fmean

from skipbench.bench.report import statistics
from skipbench.bench.report.readings import Readings, Undecidable
from skipbench.bench.report.records import RunRecord
from skipbench.bench.report.statistics import Estimate
from skipbench.configs.metrics import Metric, metric
from skipbench.configs.studies import Condition

# Up to 15 % on ten classes counts as chance.
MARGINS_ABOVE_CHANCE = 5


@dataclass(frozen=True)
class Contrast:
    condition: Condition
    about: Metric
    # a - b or, against a fixed value, a alone, seed by seed. In logs for a ratio.
    found: Estimate
    at_chance: bool = False
    diverged: bool = False
    # The same difference subject by subject, averaged over seeds
    over_subjects: Estimate | None = None

    def _scaled(self, value: float) -> float:
        return math.log(value) if self.about.in_logs else value

    def _unscaled(self, value: float) -> float:
        return math.exp(min(value, 700)) if self.about.in_logs else value

    @property
    def _origin(self) -> float:
        return 0 if self.condition.value is None else self._scaled(self.condition.value)

    @property
    def _sign(self) -> int:
        return {"higher": 1, "lower": -1}.get(self.condition.relation, 1 if self.about.higher_is_better else -1)

    @property
    def test(self) -> tuple[Estimate, str, float]:
        gain = Estimate(self._sign * (self.found.mean - self._origin), self.found.deviation, self.found.count)
        relation = "better" if self.condition.relation in ("higher", "lower") else self.condition.relation
        return gain, relation, self._scaled(self.condition.margin or float(self.about.in_logs))

    @property
    def is_empty(self) -> bool:
        """Nets that learnt nothing agree with each other, and say nothing about trained weights."""
        return self.at_chance and (self.test[1] != "better" or "." in (self.condition.metric or ""))

    def summary(self) -> tuple[float, float, float]:
        """The mean and its 95 % interval, as a ratio where that is what it is."""
        low, high = self.found.interval()
        return self._unscaled(self.found.mean), self._unscaled(low), self._unscaled(high)

    def words(self) -> str:
        condition, about, (_, relation, margin) = self.condition, self.about, self.test
        versus = " over " if about.in_logs else " minus "
        sides = [versus.join(side) for side in (condition.a, condition.b) if side]
        subject = versus.join(f"({side})" for side in sides) if len(condition.b) == 2 else versus.join(sides)
        plus = "+" * (len(condition.a + condition.b) > 1 and not about.in_logs)
        style = ".3g" if about.in_logs else f"{plus}.{about.digits}f"
        mean, low, high = self.summary()
        spread = "counted" if about.counted else f"95 % interval {low:{style}} to {high:{style}}"

        def bound(offset: float) -> str:
            return f"{self._unscaled(self._origin + offset):{plus}.4g}"

        beyond = "above" if self._sign > 0 else "below"
        needed = f"{beyond} {bound(self._sign * margin * (1 if relation == 'better' else -1))}"
        if relation == "same":
            needed = f"between {bound(-margin)} and {bound(margin)}"
        amount = f"{mean:{style}} {about.unit}".strip()
        text = f"{about.label}, {subject}: {amount} ({spread}); the claim needs it {needed}."
        if self.over_subjects:
            low, high = self.over_subjects.interval()
            text += f" Over {self.over_subjects.count} subjects the interval is {low:{style}} to {high:{style}}."
        return text


def measure(readings: Readings, condition: Condition) -> Contrast:
    name, arms = condition.metric or "", condition.a + condition.b
    if not condition.a or condition.margin is None:
        raise Undecidable("The claim states no arm or no margin.")
    about = readings.about(arms[0], name)
    if len(readings.study.seeds) < statistics.MIN_SEEDS and not about.counted:
        raise Undecidable(f"A verdict needs at least {statistics.MIN_SEEDS} seeds.")
    signs = (1, -1, -1, 1)[: len(arms)]
    columns = [[math.log(value) if about.in_logs else value for value in readings.values(arm, name)] for arm in arms]
    found = Estimate.of(
        [sum(sign * value for sign, value in zip(signs, row, strict=True)) for row in zip(*columns, strict=True)]
    )
    if about.counted:
        return Contrast(condition, about, Estimate(found.mean, 0, max(2, found.count)))
    records = [readings.records(arm) for arm in arms]
    if not all(len(each) == found.count for each in records):
        return Contrast(condition, about, found)
    _require_one_dtype(records)
    spec = readings.study.probes.get(name.rpartition(".")[0])
    untrained = spec is not None and spec.at == "init"
    at_chance = not untrained and any(all(map(_at_chance, records[n : n + 2])) for n in range(0, len(records), 2))
    diverged = "." not in name and any(record.diverged for each in records for record in each)
    signed = [(sign, record) for sign, each in zip(signs, records, strict=True) for record in each]
    return Contrast(condition, about, found, at_chance, diverged, _over_subjects(name, signed, found.count))


def _require_one_dtype(records: list[list[RunRecord]]) -> None:
    """Unless the study itself varies the precision."""
    for paired in zip(*records, strict=True):
        dtypes = {record.environment.dtype for record in paired}
        if len(dtypes) > len({record.run.entry.recipe.precision for record in paired}):
            raise Undecidable(
                f"Seed {paired[0].run.seed} ran in {' and '.join(sorted(dtypes))}, and only runs of one dtype pair."
            )


def _at_chance(records: list[RunRecord]) -> bool:
    track = records[0].run.entry.track
    ceiling = (track.worst(track.metric) or 0) + MARGINS_ABOVE_CHANCE * (metric(track.metric).margin or 0)
    return fmean(record.score(track.metric) or 0 for record in records) <= ceiling


def _over_subjects(name: str, signed: list[tuple[int, RunRecord]], seeds: int) -> Estimate | None:
    subjects = signed[0][1].subjects
    if not subjects or any(len(record.cases.get(name, ())) != len(subjects) for _, record in signed):
        return None
    by_subject: dict[int, list[float]] = {}
    for case, subject in enumerate(subjects):
        terms = [sign * score for sign, record in signed if (score := record.cases[name][case]) is not None]
        if len(terms) == len(signed):
            by_subject.setdefault(subject, []).append(sum(terms) / seeds)
    return Estimate.of([fmean(cases) for cases in by_subject.values()]) if len(by_subject) > 1 else None
