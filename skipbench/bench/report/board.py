"""The leaderboard as data: verdicts, and entries ranked within each track. Every output is made from this."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

lazy import numpy as np

from skipbench.bench.report.entry_words import model_words, optimizer_words
from skipbench.bench.report.readings import Readings
from skipbench.bench.report.records import ProbeRecord, RunRecord
from skipbench.bench.report.statistics import Estimate, t_quantile
from skipbench.bench.report.store import CHECKS, Results
from skipbench.bench.report.study_report import StudyReport, seeds_text
from skipbench.bench.report.tables import MISSING, Table, estimate_text, quantity
from skipbench.bench.report.verdicts import data_words
from skipbench.configs.base import digest
from skipbench.configs.entries import Entry
from skipbench.configs.families import ViT, skipless
from skipbench.configs.metrics import metric_label
from skipbench.configs.planning import differences
from skipbench.configs.studies import SCALES
from skipbench.configs.tracks import Track

READING = (
    "Scores are means over a track's seeds, ± half their 95 % t interval. Differences are paired by seed. "
    "A row's rank is 1 plus the number of rows that are significantly better, so rows that cannot be told apart "
    "share one; rows that lack a seed are unranked. FLOPs are of one example's forward pass, and memory is the peak "
    "of one training step. Compare speeds only on equal hardware. A model is given by its family, its depth and the "
    "settings that are not the family's defaults, and an optimiser with its peak learning rate."
)
CHECKING = (
    "The last column says what was verified: consistency (schema, track, budget and seeds), predictions (also the "
    "score, recomputed from stored predictions) or rerun (also one seed, trained again). "
    "Consistency is not proof of honest training."
)
WIRING = {"short", "long", "attention_skip", "mlp_skip", "stochastic_depth", "recompute", "offload"}


@dataclass
class Row:
    entry: Entry
    name: str
    # Those of the track's seeds that have run, in the track's order; failing any, the seeds that have.
    records: list[RunRecord]
    complete: bool
    checked: str
    studies: str
    rank: int | None = None
    over_twin: Estimate | None = None
    over_vit: Estimate | None = None

    @cached_property
    def score(self) -> Estimate:
        return Estimate.of(self.scores)

    @cached_property
    def scores(self) -> list[float]:
        return [record.score(self.entry.track.metric) or 0 for record in self.records]

    @cached_property
    def dtypes(self) -> tuple[str, ...]:
        return tuple(record.environment.dtype for record in self.records)

    @cached_property
    def speed(self) -> tuple[float, str]:
        """Samples a second on the first seed's hardware: speeds on other hardware do not average with it."""
        setups = [hardware_text(record) for record in self.records]
        same = [record for record, setup in zip(self.records, setups, strict=True) if setup == setups[0]]
        return fmean(record.train_samples_per_second for record in same), setups[0]

    def minus(self, other: Row) -> Estimate | None:
        if other is self or not (self.complete and other.complete) or self.dtypes != other.dtypes:
            return None
        return Estimate.of([mine - theirs for mine, theirs in zip(self.scores, other.scores, strict=True)])


def hardware_text(record: RunRecord) -> str:
    machine = record.environment
    threads = f", {machine.threads} thread{'s' * (machine.threads > 1)}" * (machine.accelerator == "cpu")
    count = f"{machine.devices} x " * (machine.devices > 1)
    return f"{count}{machine.hardware}{threads}, {machine.dtype}{', compiled' * machine.compiled}"


@dataclass(frozen=True)
class TrackBoard:
    track: Track
    rows: list[Row]
    # How it differs from other tracks on the same data and task, whose scores are not comparable with its own.
    apart_from: dict[str, list[str]]

    @property
    def about(self) -> str:
        track = self.track
        seeds = ", ".join(map(str, track.seeds))
        text = f"{track.task.kind.capitalize()} on {data_words(track)}. Seeds {seeds}. Track {track.id}."
        return text + "".join(
            f" Not comparable with {name}: {', '.join(keys)} differs." for name, keys in self.apart_from.items()
        )

    def table(self) -> Table:
        metric, has_dense = self.track.metric, any(row.over_vit for row in self.rows)
        has_studies = any(row.studies for row in self.rows)
        header = (
            "rank",
            "entry",
            "model",
            metric_label(metric),
            "seeds",
            "over skipless twin",
            *["over ViT"] * has_dense,
        )
        header += ("parameters", "FLOPs", "memory", "samples/s", "hardware", "optimiser")
        header += (*["studies"] * has_studies, "checked")
        rows = []
        for row in self.rows:
            cost, (speed, hardware) = row.records[0].cost, row.speed
            on_track = row.records[0].run.seed in self.track.seeds
            rows.append(
                (
                    str(row.rank or MISSING),
                    row.name,
                    model_words(row.entry.model),
                    estimate_text(metric, row.score),
                    seeds_text(row.records, len(self.track.seeds)) if on_track else f"{len(row.records)} other",
                    estimate_text(metric, row.over_twin, signed=True),
                    *[estimate_text(metric, row.over_vit, signed=True)] * has_dense,
                    quantity(cost.parameters),
                    quantity(cost.flops),
                    quantity(cost.peak_memory_bytes, "B"),
                    quantity(speed),
                    hardware,
                    optimizer_words(row.entry),
                    *[row.studies or MISSING] * has_studies,
                    row.checked,
                )
            )
        words = frozenset({"entry", "model", "hardware", "optimiser", "studies", "checked"})
        return Table(header, tuple(rows), words)


@dataclass(frozen=True)
class Board:
    studies: list[StudyReport]
    tracks: list[TrackBoard]
    # By entry id
    probes: dict[str, list[ProbeRecord]]

    @classmethod
    def of(cls, results: Results) -> Board:
        tuning_seeds = {
            seed for plan in results.studies.values() if plan.study.search for seed in plan.study.search.seeds
        }
        by_track: dict[str, dict[str, list[RunRecord]]] = defaultdict(lambda: defaultdict(list))
        for record in sorted(results.runs.values(), key=lambda record: (record.finished, record.run.id)):
            entry = record.run.entry
            if record.run.seed in entry.track.seeds or record.run.seed not in tuning_seeds:
                by_track[entry.track.id][entry.id].append(record)
        users = results.studies_by_entry()
        rows = [_rows(list(entries.values()), results.checked, users) for entries in by_track.values()]
        tracks = [next(iter(entries.values()))[0].run.entry.track for entries in by_track.values()]
        boards = [TrackBoard(track, each, _apart(track, tracks)) for track, each in zip(tracks, rows, strict=True)]
        boards.sort(
            key=lambda board: (
                board.track.data.generated,
                board.track.data.kind,
                -board.track.samples,
                board.track.name,
                board.track.id,
            )
        )
        probes = defaultdict(list)
        for _, probe in sorted(results.probes.items()):
            probes[probe.run.entry.id].append(probe)
        return cls(_studies(results), boards, dict(probes))


def _studies(results: Results) -> list[StudyReport]:
    """Every version of a study that reached a verdict stays on the board, so that moving a margin hides nothing."""
    versions: dict[tuple[str, str | None], list[StudyReport]] = defaultdict(list)
    for plan in sorted(results.studies.values(), key=lambda plan: plan.declared):
        if plan.study.claims:
            versions[plan.study.name, plan.study.scale].append(StudyReport(Readings(plan.study, results)))
    reports = []
    for alike in versions.values():
        shown = [each for each in alike if any(verdict.contrasts for verdict in each.verdicts)] or alike[-1:]
        numbered = [StudyReport(each.readings, version) for version, each in enumerate(shown, 1)]
        reports += numbered if len(shown) > 1 else shown
    return sorted(reports, key=lambda r: (r.study.name, -SCALES.index(r.study.scale) if r.study.scale in SCALES else 1))


def _apart(track: Track, tracks: Sequence[Track]) -> dict[str, list[str]]:
    alike = [t for t in tracks if t.id != track.id and (t.data.kind, t.task.kind) == (track.data.kind, track.task.kind)]
    return {other.name: differences(track.identity(), other.identity(), "") for other in alike[:3]}


def _rows(entries: list[list[RunRecord]], checked: dict[str, str], users: dict[str, list[str]]) -> list[Row]:
    rows = []
    names = Counter(records[0].run.entry.name for records in entries)
    for records in entries:
        entry, by_seed = records[0].run.entry, {record.run.seed: record for record in records}
        counted = [by_seed[seed] for seed in entry.track.seeds if seed in by_seed]
        name = f"{entry.name} ({entry.id[:6]})" if names[entry.name] > 1 else entry.name
        checks = sorted(
            (checked.get(record.run.id, CHECKS[0]) for record in counted or records if not record.diverged),
            key=CHECKS.index,
        ) or [CHECKS[0]]
        # One seed's rerun speaks for the entry; anything less must hold for every seed.
        check = "rerun" if "rerun" in checks and checks[0] != CHECKS[0] else checks[0]
        complete, studies = len(counted) == len(entry.track.seeds), ", ".join(users.get(entry.id, ()))
        rows.append(Row(entry, name, counted or records, complete, check, studies))
    _rank([row for row in rows if row.complete])
    _compare_with_twins(rows)
    return sorted(rows, key=lambda row: (not row.complete, -row.score.mean, row.name))


def _rank(rows: list[Row]) -> None:
    """One plus the number of rows that are significantly better, seed by seed."""
    if not rows or (count := len(rows[0].scores)) < 2:
        return
    scores = np.array([row.scores for row in rows])
    factor = t_quantile(0.975, count - 1) / count**0.5
    dtypes = np.array([",".join(row.dtypes) for row in rows])
    low, high = np.array([row.score.interval() for row in rows]).T
    for index, row in enumerate(rows):
        gaps = scores - scores[index]
        paired = gaps.mean(1) > factor * gaps.std(1, ddof=1)
        # Runs of different dtypes do not pair, so their own intervals must lie apart.
        row.rank = 1 + int(np.where(dtypes == dtypes[index], paired, low > high[index]).sum())


def _compare_with_twins(rows: list[Row]) -> None:
    kin: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        # A DenseNet's twin is widened to the same size, so its growth rate differs.
        model = row.entry.model.model_dump(mode="json", exclude=WIRING | {"growth"})
        kin[digest([model, row.entry.recipe.model_dump(mode="json"), row.entry.parent and row.entry.parent.id])].append(
            row
        )
    for family in kin.values():
        plain = [row for row in family if skipless(row.entry.model)]
        ordinary = next((row for row in family if _vit_kind(row) == "ordinary"), None)
        for row in family:
            size = row.records[0].cost.parameters
            twin = min(plain, key=lambda other: abs(other.records[0].cost.parameters - size), default=None)
            if twin and not skipless(row.entry.model):
                row.over_twin = row.minus(twin)
            if ordinary and _vit_kind(row) == "dense":
                row.over_vit = row.minus(ordinary)


def _vit_kind(row: Row) -> str | None:
    model = row.entry.model
    if not isinstance(model, ViT):
        return None
    if model.long.kind != "none" or model.short.needs == "sublayers":
        return "dense"
    return "ordinary" if all(join.kind == "add" for join in model.short_joins) and not model.stochastic_depth else None
