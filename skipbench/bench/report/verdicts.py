"""A study's claims held against its records, with the reasoning in plain words."""

from dataclasses import dataclass
from statistics import fmean

from skipbench.bench.report import statistics
from skipbench.bench.report.records import RunRecord
from skipbench.bench.report.selection import Finished, arm_records
from skipbench.bench.report.statistics import Estimate
from skipbench.configs.metrics import metric, metric_label
from skipbench.configs.studies import Claim, Condition, Study
from skipbench.configs.tracks import Track

NO_VERDICT = "no verdict"
SCALE_WORDS = {
    "quick": "a demonstration",
    "cpu": "a short run, so it speaks of early training",
    "gpu": "a shortened recipe",
    "paper": "the published recipe",
}


class Undecidable(Exception):
    """The records cannot bear on the claim; the message says why."""


@dataclass(frozen=True)
class Contrast:
    condition: Condition
    metric: str
    margin: float
    # a - b, seed by seed
    difference: Estimate
    # Both sides at chance agree only in having learnt nothing.
    at_chance: bool
    diverged: int
    # a - b, subject by subject, averaged over seeds
    over_subjects: Estimate | None = None

    @property
    def test(self) -> tuple[Estimate, str, float]:
        sign, found = 1 if metric(self.metric).higher_is_better else -1, self.difference
        return Estimate(sign * found.mean, found.deviation, found.count), self.condition.relation, self.margin

    def words(self) -> str:
        about, (low, high) = metric(self.metric), self.difference.interval()
        a, b = (
            side[0] if len(side) == 1 else f"({side[0]} - {side[1]})" for side in (self.condition.a, self.condition.b)
        )
        style, unit = f"+.{about.digits}f", f" {about.unit}".rstrip()
        sign = 1 if about.higher_is_better else -1
        beyond = "above" if about.higher_is_better else "below"
        needed = {
            "better": f"{beyond} {sign * self.margin:+g}",
            "no-worse": f"{beyond} {-sign * self.margin:+g}",
            "same": f"within ±{self.margin:g}",
        }[self.condition.relation]
        text = (
            f"{metric_label(self.metric)}, {a} minus {b}: {self.difference.mean:{style}}{unit} "
            f"(95 % interval {low:{style}} to {high:{style}}); the claim needs it {needed}."
        )
        if self.over_subjects:
            low, high = self.over_subjects.interval()
            text += f" Over {self.over_subjects.count} subjects the interval is {low:{style}} to {high:{style}}."
        return text


@dataclass(frozen=True)
class Verdict:
    claim: Claim
    outcome: str
    contrasts: tuple[Contrast, ...] = ()
    notes: tuple[str, ...] = ()
    exploratory: bool = False

    @property
    def label(self) -> str:
        return self.outcome + " (exploratory)" * (self.exploratory and self.outcome != NO_VERDICT)

    def reasons(self) -> list[str]:
        return [contrast.words() for contrast in self.contrasts] + list(self.notes)


def data_words(track: Track) -> str:
    return f"{'generated ' * track.data.generated}{track.data.kind} data, {track.samples:,} samples seen"


def scope(study: Study) -> str:
    """What a study's verdicts speak for."""
    tracks = dict.fromkeys(data_words(arm.candidates[0].track) for arm in study.arms)
    scale = f"Scale {study.scale} ({SCALE_WORDS[study.scale]}): " if study.scale in SCALE_WORDS else ""
    if study.departures and study.scale == "paper":
        scale = "Scale paper, changed: "
    return f"{scale}{'; '.join(tracks)}; {len(study.seeds)} seed{'s' * (len(study.seeds) > 1)}."


def judge(study: Study, finished: Finished) -> list[Verdict]:
    records = {arm.name: arm_records(study, arm, finished) for arm in study.arms}
    return [_judge(study, claim, records) for claim in study.claims]


def _judge(study: Study, claim: Claim, records: dict[str, dict[int, RunRecord]]) -> Verdict:
    try:
        if len(study.seeds) < statistics.MIN_SEEDS:
            raise Undecidable(f"A verdict needs at least {statistics.MIN_SEEDS} seeds.")
        contrasts = tuple(_contrast(study, condition, records) for condition in claim.conditions)
    except Undecidable as reason:
        return Verdict(claim, NO_VERDICT, notes=(str(reason),))
    tests = [contrast.test for contrast in contrasts]
    outcome, notes = statistics.decide_all(tests), []
    if outcome == "inconclusive":
        needed = statistics.seeds_needed(tests)
        notes.append(
            f"At these means and spreads, a new study would need about {needed} seeds to decide it."
            if needed
            else "The difference lies so near the margin that no practical number of seeds would decide it."
        )
    elif outcome == "supported" and any(c.at_chance and c.condition.relation != "better" for c in contrasts):
        outcome = "inconclusive"
        notes.append("The arms score at chance, so their agreement shows nothing.")
    if any(contrast.diverged for contrast in contrasts):
        notes.append("Diverged runs count with the track's worst score.")
    departures = list(study.departures)
    if len(study.seeds) < statistics.MIN_SEEDS_FOR_SAME and any(c.relation == "same" for c in claim.conditions):
        departures.append(f'"no different" calls for {statistics.MIN_SEEDS_FOR_SAME} seeds')
    if departures:
        notes.append(f"Exploratory: {'; '.join(departures)}.")
    return Verdict(claim, outcome, contrasts, tuple(notes), exploratory=bool(departures))


def _contrast(study: Study, condition: Condition, records: dict[str, dict[int, RunRecord]]) -> Contrast:
    name, margin, arms = condition.metric, condition.margin, condition.a + condition.b
    if name is None or margin is None:
        raise Undecidable("The claim states no metric or no margin.")
    for arm in arms:
        if (count := len(records.get(arm, {}))) < len(study.seeds):
            raise Undecidable(f"{arm} has finished {count} of its {len(study.seeds)} seeds.")
    signs = (1, -1) if len(arms) == 2 else (1, -1, -1, 1)
    scores: dict[str, list[float]] = {arm: [] for arm in arms}
    for seed in study.seeds:
        if len(dtypes := {records[arm][seed].environment.dtype for arm in arms}) > 1:
            raise Undecidable(f"Seed {seed} ran in {' and '.join(sorted(dtypes))}, and only runs of one dtype pair.")
        for arm in scores:
            if (score := records[arm][seed].score(name)) is None:
                raise Undecidable(f"{arm} seed {seed} diverged, and {name} has no worst value to stand in.")
            scores[arm].append(score)
    differences = [
        sum(sign * scores[arm][n] for sign, arm in zip(signs, arms, strict=True)) for n in range(len(study.seeds))
    ]
    used = [record for arm in scores for record in records[arm].values()]
    track = used[0].run.entry.track
    primary = f"{name.partition('_')[0]}_{track.task.scores[0]}"
    chance = (track.worst(primary) or 0) + (metric(primary).margin or 0)
    at_chance = any(
        all(fmean(r.score(primary) or 0 for r in records[arm].values()) <= chance for arm in pair)
        for pair in ((arms,) if len(arms) == 2 else (condition.a, condition.b))
    )
    signed = [(sign, record) for sign, arm in zip(signs, arms, strict=True) for record in records[arm].values()]
    subjects = _over_subjects(name, signed, len(study.seeds))
    return Contrast(
        condition, name, margin, Estimate.of(differences), at_chance, sum(r.diverged for r in used), subjects
    )


def _over_subjects(name: str, signed: list[tuple[int, RunRecord]], seeds: int) -> Estimate | None:
    if not all(name in record.cases for _, record in signed):
        return None
    by_subject: dict[int, list[float]] = {}
    for case, subject in enumerate(signed[0][1].subjects):
        terms = [sign * score for sign, record in signed if (score := record.cases[name][case]) is not None]
        if len(terms) == len(signed):
            by_subject.setdefault(subject, []).append(sum(terms) / seeds)
    return Estimate.of([fmean(cases) for cases in by_subject.values()]) if len(by_subject) > 1 else None
