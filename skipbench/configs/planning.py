"""From a study file to a `Study`: every arm resolved and every claim checked, before anything trains."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skipbench.configs import files
from skipbench.configs.entries import Entry
from skipbench.configs.errors import SkipbenchError, unknown
from skipbench.configs.layers import EntryBuilder, Layer, located
from skipbench.configs.probes import ProbeSpec
from skipbench.configs.studies import (
    MAX_RUNS,
    Arm,
    Claim,
    Condition,
    Match,
    Matched,
    Scale,
    Study,
    StudyFile,
    metrics_on_offer,
)
from skipbench.configs.tracks import MAX_SEEDS
from skipbench.configs.validation import in_file, validate


@dataclass(frozen=True)
class Inspectors:
    """The steps of planning that need the data or a network, which configs cannot import."""

    describe_data: Callable[[Entry], Entry]
    match_width: Callable[[Entry, Entry, str], tuple[Entry, float]]


def plan_study(
    study: str | Path,
    inspectors: Inspectors,
    scale: str | None = None,
    seeds: int | None = None,
    only: Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
) -> Study:
    path = files.locate("study", str(study), Path())
    content = validate(StudyFile, files.read(path), in_file(path))
    scales = {str(name): each for name, each in content.scales.items()}
    scale = scale or next(iter(scales), None)
    if scale is not None and scale not in scales:
        raise SkipbenchError(f"{path}: {unknown('scale', scale, scales)}")
    chosen = scales[scale] if scale else Scale()
    content = content.replace(arms=content.arms | chosen.more_arms, probes=content.probes | chosen.probes)
    if not content.train and (content.search or any(probe.at != "init" for probe in content.probes.values())):
        raise SkipbenchError(
            f"{path}: train: without training there can be no search, and every probe needs `at: init`"
        )
    for where, names in ((f"{path}: scales.{scale}.arms", chosen.arms), ("--only", only)):
        for name in names:
            if name not in content.arms:
                raise SkipbenchError(f"{where}: {unknown('arm', name, content.arms)}")
    declared = chosen.seeds or content.seeds
    used = declared if seeds is None else _first_seeds(declared, seeds)
    _check_search(path, content, used)
    arms = _ArmPlanner(path, content, scale or "", chosen, settings or {}, inspectors).all()
    departures = [f"{len(used)} seeds where the study fixes {len(declared)}"] * (used != declared)
    return Study(
        name=path.stem,
        description=content.description,
        scale=scale,
        arms=tuple(arms.values()),
        only=tuple(only),
        seeds=used,
        search=content.search,
        train=content.train,
        probes=content.probes,
        published=content.published,
        faithful=chosen.faithful,
        claims=tuple(
            _complete(claim, arms, content.probes, f"{path}: claims.{n}") for n, claim in enumerate(content.claims)
        ),
        departures=(*departures, *(f"{key} was changed" for key in settings or {})),
    )


def _first_seeds(declared: tuple[int, ...], count: int) -> tuple[int, ...]:
    if not 1 <= count <= MAX_SEEDS:
        raise SkipbenchError(f"--seeds: expected 1 to {MAX_SEEDS}, not {count}")
    further = (seed for seed in itertools.count() if seed not in declared)
    return tuple(itertools.islice(itertools.chain(declared, further), count))


def _check_search(path: Path, content: StudyFile, seeds: tuple[int, ...]) -> None:
    search = content.search
    tuning = math.prod(map(len, search.grid.values())) * len(search.seeds) if search else 0
    if len(content.arms) * (tuning + len(seeds)) > MAX_RUNS:
        raise SkipbenchError(f"{path}: more than the limit of {MAX_RUNS:,} runs")
    if search and set(search.seeds) & set(seeds):
        raise SkipbenchError(f"{path}: search.seeds: must differ from the study's seeds, or the choice flatters")
    if search and any(key.startswith("track") for key in search.grid):
        raise SkipbenchError(f"{path}: search.grid: scores on different tracks cannot be compared")


class _ArmPlanner:
    def __init__(
        self,
        path: Path,
        content: StudyFile,
        scale_name: str,
        scale: Scale,
        settings: Mapping[str, Any],
        inspectors: Inspectors,
    ) -> None:
        self.path, self.content, self.scale_name, self.scale = path, content, scale_name, scale
        self.settings, self.inspectors = settings, inspectors
        self.builder = EntryBuilder()
        self.arms: dict[str, Arm] = {}

    def all(self) -> dict[str, Arm]:
        for name in self.content.arms:
            self.arms[name] = self._arm(name)
        return self.arms

    def _layer(self, settings: Mapping[str, Any], *prefix: str) -> Layer:
        return Layer(settings, str(self.path), prefix, self.path.parent)

    def _earlier(self, name: str, where: str) -> Entry:
        if name not in self.arms:
            raise SkipbenchError(f"{where}: {unknown('earlier arm', name, self.arms)}")
        if len(self.arms[name].candidates) > 1:
            raise SkipbenchError(f"{where}: {name!r} is searched over, so it has no one model to refer to")
        return self.arms[name].candidates[0]

    def _arm(self, name: str) -> Arm:
        own = dict(self.content.arms[name])
        where = f"{self.path}: arms.{name}"
        start, wanted = own.pop("from", None), own.pop("match", None)
        probes = own.pop("probes", list(self.content.probes))
        if not isinstance(probes, list):
            raise SkipbenchError(f"{where}.probes: expected a list of the study's probes")
        for probe in probes:
            if str(probe) not in self.content.probes:
                raise SkipbenchError(f"{where}.probes: {unknown('probe', str(probe), self.content.probes)}")
        parent = self._earlier(str(start), f"{where}.from") if start else None
        layers = [
            self._layer(self.content.base, "base"),
            self._layer(self.scale.base, "scales", self.scale_name, "base"),
            self._layer(own, "arms", name),
            self._layer(self.scale.arms.get(name, {}), "scales", self.scale_name, "arms", name),
        ]
        command_line = [Layer(self.settings, "--set")] if self.settings else []
        grid = self.content.search.grid if self.content.search else {}
        candidates: dict[str, Entry] = {}
        matched = None
        for values in itertools.product(*grid.values()):
            point = [self._layer(dict(zip(grid, values, strict=True)), "search", "grid")] if grid else []
            entry = self.inspectors.describe_data(self.builder.build(name, layers + point + command_line, parent))
            if grid and "val" not in entry.track.data.splits:
                raise SkipbenchError(f"{where}: a search needs a validation split, and this track has none")
            if wanted:
                match = validate(Match, wanted, in_file(self.path, "arms", name, "match"))
                target = self._match_target(match.arm, f"{where}.match.arm", len(candidates))
                with located(f"{where}.match"):
                    entry, ratio = self.inspectors.match_width(entry, target, match.on)
                matched = Matched(arm=match.arm, on=match.on, ratio=ratio)
            candidates[entry.id] = entry
        return Arm(name=name, candidates=tuple(candidates.values()), matched=matched, probes=probes)

    def _match_target(self, name: str, where: str, point: int) -> Entry:
        if name in self.arms:
            targets = self.arms[name].candidates
            return targets[min(point, len(targets) - 1)]
        return self._earlier(name, where)


def _complete(claim: Claim, arms: dict[str, Arm], probes: dict[str, ProbeSpec], where: str) -> Claim:
    conditions = enumerate(claim.conditions)
    return claim.replace(conditions=[_fill(each, arms, probes, f"{where}.conditions.{n}") for n, each in conditions])


def _fill(condition: Condition, arms: dict[str, Arm], probes: dict[str, ProbeSpec], where: str) -> Condition:
    a, b = condition.a, condition.b
    for name in a + b:
        if name not in arms:
            raise SkipbenchError(f"{where}: {unknown('arm', name, arms)}")
    if not a or (b if condition.value is not None else len(a) != len(b) or a == b):
        raise SkipbenchError(
            f"{where}: hold `a` against either `b` (another arm, or another pair of arms) or a `value`"
        )
    track = arms[a[0]].candidates[0].track
    for name in a + b:
        if fields := differences(track.identity(), arms[name].candidates[0].track.identity(), "track"):
            raise SkipbenchError(
                f"{where}: {a[0]!r} and {name!r} are not comparable: they differ in {', '.join(fields)}"
            )
    taken = {key: probe for key, probe in probes.items() if all(key in arms[name].probes for name in a + b)}
    offered, name = metrics_on_offer(track, taken), condition.metric or track.metric
    if name not in offered:
        raise SkipbenchError(f"{where}.metric: {unknown('metric', name, offered)}")
    about, margin = offered[name], condition.margin
    if margin is None:
        # A fixed value is already the line to cross.
        crossing = condition.value is not None and condition.relation in ("higher", "lower", "better")
        margin = float(about.in_logs) if crossing else about.margin
    if margin is None:
        raise SkipbenchError(f"{where}.margin: {name} has no default margin, so the claim must state one")
    if about.in_logs and (margin < 1 or (condition.value is not None and condition.value <= 0)):
        raise SkipbenchError(
            f"{where}: {name} is a ratio, so its margin is a factor of 1 or more and a value is above 0"
        )
    return condition.replace(metric=name, margin=margin)


def differences(first: Any, second: Any, key: str) -> list[str]:
    """The dotted keys at which two dumped specs differ."""
    if isinstance(first, dict) and isinstance(second, dict):
        names = dict.fromkeys([*first, *second])
        return [path for n in names for path in differences(first.get(n), second.get(n), f"{key}.{n}".lstrip("."))]
    return [] if first == second else [key]
