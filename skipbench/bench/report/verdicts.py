"""A study's claims held against its records, with the reasoning in plain words."""

from dataclasses import dataclass

from skipbench.bench.report import contrasts, statistics
from skipbench.bench.report.contrasts import Contrast
from skipbench.bench.report.readings import Readings, Undecidable
from skipbench.configs.data import Cifar
from skipbench.configs.studies import Claim, Study
from skipbench.configs.tracks import Track

NO_VERDICT = "no verdict"
SCALE_WORDS = {
    "quick": "a demonstration",
    "cpu": "short runs, which speak of early training",
    "gpu": "a shortened recipe",
    "paper": "long runs, but no published recipe",
}


@dataclass(frozen=True)
class Verdict:
    claim: Claim
    outcome: str
    contrasts: tuple[Contrast, ...] = ()
    notes: tuple[str, ...] = ()
    exploratory: bool = False

    @property
    def label(self) -> str:
        return self.outcome + " (exploratory)" * self.exploratory

    def reasons(self) -> list[str]:
        return [contrast.words() for contrast in self.contrasts] + list(self.notes)


def data_words(track: Track, trained: bool = True) -> str:
    data = f"{'generated ' * track.data.generated}{track.data.kind} data"
    if isinstance(track.data, Cifar) and track.data.size != 32:
        data += f" resized to {track.data.size} x {track.data.size}"
    return f"{data}, {track.samples:,} samples seen" if trained else f"{data}, untrained"


def scope(study: Study) -> str:
    """What a study's verdicts speak for."""
    tracks = dict.fromkeys(data_words(arm.candidates[0].track, study.train) for arm in study.arms)
    words = "the published recipe" if study.faithful and not study.departures else SCALE_WORDS.get(study.scale or "")
    scale = f"Scale {study.scale}{f' ({words})' * study.train}: " if study.scale else ""
    return f"{scale}{'; '.join(tracks)}; {len(study.seeds)} seed{'s' * (len(study.seeds) > 1)}."


def judge(readings: Readings, claim: Claim) -> Verdict:
    try:
        measured = tuple(contrasts.measure(readings, condition) for condition in claim.conditions)
    except Undecidable as reason:
        return Verdict(claim, NO_VERDICT, notes=(str(reason),))
    tests = [contrast.test for contrast in measured]
    outcome, notes = statistics.decide_all(tests), []
    if any(contrast.is_empty for contrast in measured):
        outcome = "inconclusive"
        notes.append("The arms score at chance, so this shows nothing.")
    elif outcome == "inconclusive":
        needed = statistics.seeds_needed(tests)
        notes.append(
            f"At these means and spreads, a new study would need about {needed} seeds to decide it."
            if needed
            else "The difference lies so near the margin that no practical number of seeds would decide it."
        )
    if any(contrast.diverged for contrast in measured):
        notes.append("Diverged runs count with the track's worst score.")
    departures = [*readings.study.departures, *filter(None, [claim.caveat])]
    if not readings.study.departures and readings.came_after_its_results(claim):
        departures.append("the claim, its probe or its seeds changed after runs had finished")
    sameness = any(c.condition.relation == "same" and not c.about.counted for c in measured)
    if sameness and len(readings.study.seeds) < statistics.MIN_SEEDS_FOR_SAME:
        departures.append(f'"no different" calls for {statistics.MIN_SEEDS_FOR_SAME} seeds')
    if departures:
        notes.append(f"Exploratory: {'; '.join(departures)}.")
    return Verdict(claim, outcome, measured, tuple(notes), exploratory=bool(departures))
