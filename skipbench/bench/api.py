"""What the commands do, as functions. torch is imported only by the steps that need it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Console

from skipbench.bench.launch import external
from skipbench.bench.launch.forecast import Forecast, forecast_study
from skipbench.bench.launch.options import Launch
from skipbench.bench.launch.sweep import sweep
from skipbench.bench.report import origins
from skipbench.bench.report.readings import Readings
from skipbench.bench.report.records import ProbeRecord, RunRecord, probe_id
from skipbench.bench.report.store import Store
from skipbench.bench.report.study_report import StudyReport
from skipbench.configs import files
from skipbench.configs.data import CustomData, DataSpec, Scans
from skipbench.configs.entries import Entry, Run
from skipbench.configs.errors import SkipbenchError
from skipbench.configs.layers import EntryBuilder, Layer
from skipbench.configs.planning import Inspectors, plan_study
from skipbench.configs.studies import Arm, Study
from skipbench.configs.validation import in_file, validate
lazy from skipbench.bench.describe import Description, describe_entry
lazy from skipbench.bench.matching import match_width
lazy from skipbench.bench.report.figures import draw_probe
lazy from skipbench.datamodules.custom import describe_custom
lazy from skipbench.datamodules.volumes.scans import describe_scans

Settings = Mapping[str, Any]

DEFAULT_PROBES = ("gradients", "sizes", "lesions", "cka")


@dataclass(frozen=True)
class StudyResult:
    report: StudyReport
    trained: int
    failures: dict[str, str]
    folder: Path


def load_study(
    study: str | Path,
    scale: str | None = None,
    seeds: int | None = None,
    only: Sequence[str] = (),
    settings: Settings | None = None,
) -> Study:
    """Reads and checks a bundled study or a file. `settings` are as for `--set`."""
    return plan_study(study, Inspectors(_DataInspector(), _match_width), scale, seeds, only, settings)


def load_entry(
    model: str | Path, data: str | Path, steps: int | None = None, settings: Settings | None = None
) -> Entry:
    """`data` is a bundled track, a track file, or a folder or CSV list of scans."""
    start: dict[str, Any] = {"model": str(model), "track": str(data)}
    # The bundled track `scans` has no data of its own, so a folder of that name is meant.
    is_bundled = isinstance(data, str) and data in files.bundled("track") and data != "scans"
    if not is_bundled and (Path(data).is_dir() or Path(data).suffix.lower() == ".csv"):
        start |= {"track": "scans", "track.data.path": str(data)}
    layers = [Layer(start, "the command"), Layer(settings or {}, "--set")]
    builder, name = EntryBuilder(), Path(model).stem
    entry = builder.build(name, layers)
    if steps is not None:
        entry = builder.build(name, [*layers, Layer({"track.samples": steps * entry.recipe.batch}, "--steps")])
    return _DataInspector()(entry)


def forecast(study: Study | str | Path, launch: Launch | None = None) -> Forecast:
    """The dry run: which runs are missing, and how long each would take."""
    return forecast_study(_loaded(study), launch or Launch())


def run_study(study: Study | str | Path, launch: Launch | None = None, quiet: bool = False) -> StudyResult:
    """Trains what is missing, then writes the report. Failed runs are returned, not raised."""
    plan, launch = _loaded(study), launch or Launch()
    outcome = sweep(plan, launch, Console(stderr=True, quiet=quiet))
    report = StudyReport(Readings(plan, outcome.results))
    folder = Path(launch.out) / "reports" / "-".join(filter(None, (plan.name, plan.scale)))
    if external.speaks():
        report.write(folder)
    return StudyResult(report, outcome.trained, outcome.failures, folder)


def train(entry: Entry, seed: int = 0, launch: Launch | None = None, quiet: bool = False) -> RunRecord:
    """The run's record. A run that has one already is not trained again."""
    run = validate(Run, {"entry": entry, "seed": seed}, in_file("the run"))
    study = Study(name="train", arms=(Arm(name=entry.name, candidates=(entry,)),), seeds=(seed,))
    outcome = sweep(study, launch or Launch(), Console(stderr=True, quiet=quiet))
    for label, reason in outcome.failures.items():
        raise SkipbenchError(f"{label} failed: {reason}")
    return outcome.results.runs[run.id]


def probe(
    run: Run | str,
    kinds: Sequence[str] = (),
    settings: Settings | None = None,
    launch: Launch | None = None,
    quiet: bool = False,
) -> list[ProbeRecord]:
    """Takes the probes that a run lacks, and draws them. `settings`, such as {"at": "init"}, go to each of them."""
    launch, names = launch or Launch(), kinds or DEFAULT_PROBES
    run = origins.find_run(Store(Path(launch.out)), run) if isinstance(run, str) else run
    fields = {
        "name": "probe",
        "arms": [Arm(name=run.entry.name, candidates=(run.entry,), probes=names)],
        "train": False,
    }
    probes = {name: {"kind": name, **(settings or {})} for name in names}
    study = validate(Study, fields | {"seeds": [run.seed], "probes": probes}, lambda key: ".".join(key[1:]))
    if run.id not in Store(Path(launch.out)).results().runs and any(
        each.at != "init" for each in study.probes.values()
    ):
        raise SkipbenchError(f"{run.label} has no record in {launch.out}, so only its initial weights can be probed")
    outcome = sweep(study, launch, Console(stderr=True, quiet=quiet))
    for reason in outcome.failures.values():
        raise SkipbenchError(f"probing {run.label} failed: {reason}")
    records = [outcome.results.probes[probe_id(run, spec)] for spec in study.probes.values()]
    for record in records:
        if not record.refused:
            draw_probe(f"{record.probe.kind}, step {record.step}", {run.label: [record]}, probe_figure(record, launch))
    return records


def probe_figure(record: ProbeRecord, launch: Launch) -> Path:
    return Path(launch.out) / "probes" / record.run.id / f"{record.probe.kind}-step{record.step}.png"


def describe(entry: Entry) -> Description:
    return describe_entry(entry)


def _loaded(study: Study | str | Path) -> Study:
    return study if isinstance(study, Study) else load_study(study)


def _match_width(entry: Entry, target: Entry, on: str) -> tuple[Entry, float]:
    # Passed on directly, the lazy name would import torch for every study.
    return match_width(entry, target, on)


class _DataInspector:
    """Fills in the shape and fingerprint of a user's data, reading each set once."""

    def __init__(self) -> None:
        self.seen: list[tuple[DataSpec, DataSpec]] = []

    def __call__(self, entry: Entry) -> Entry:
        given = entry.track.data
        if not isinstance(given, CustomData | Scans):
            return entry
        described = next((after for before, after in self.seen if before == given), None)
        if described is None:
            described = self._describe(given)
            self.seen.append((given, described))
        return entry.replace(track=entry.track.replace(data=described))

    def _describe(self, data: CustomData | Scans) -> DataSpec:
        if isinstance(data, Scans):
            return describe_scans(data)
        return describe_custom(data)
