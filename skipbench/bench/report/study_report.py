"""One study's report: its experiment, figures, table and verdicts."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from skipbench.bench.report.readings import Readings, Undecidable
from skipbench.bench.report.records import RunRecord
from skipbench.bench.report.statistics import Estimate
from skipbench.bench.report.store import write_text
from skipbench.bench.report.tables import MISSING, Table, markdown_text, quantity
from skipbench.bench.report.verdicts import Verdict, judge, scope
from skipbench.configs.planning import differences
from skipbench.configs.studies import Arm, Study
lazy from skipbench.bench.report.figures import draw_curves, draw_probe

TABLE_KEY = "Means over seeds, ± half their 95 % interval; ratios are geometric means."


def seeds_text(records: list[RunRecord], wanted: int) -> str:
    diverged = sum(record.diverged for record in records)
    return f"{len(records)}{f' of {wanted}' * (len(records) < wanted)}{f' ({diverged} diverged)' * (diverged > 0)}"


@dataclass(frozen=True)
class StudyReport:
    readings: Readings
    # Its place in the order of declaration, where a board shows several versions of the study.
    version: int | None = None

    @property
    def study(self) -> Study:
        return self.readings.study

    @cached_property
    def verdicts(self) -> list[Verdict]:
        return [judge(self.readings, claim) for claim in self.study.claims]

    @property
    def title(self) -> str:
        details = ", ".join(filter(None, [self.study.scale, f"version {self.version}" if self.version else None]))
        return self.study.name + f" ({details})" * bool(details)

    @property
    def scope(self) -> str:
        return scope(self.study)

    def table(self) -> Table:
        study, readings = self.study, self.readings
        ranked = [(arm.name, arm.candidates[0].track.metric) for arm in study.arms if study.train]
        claimed = [(c.a[0], c.metric) for claim in study.claims for c in claim.conditions if c.a and c.metric]
        labels = {}
        for arm, name in ranked + claimed:
            with suppress(Undecidable):
                labels[name] = name if "." in name else readings.about(arm, name).label
        rows = []
        for arm in readings.arms:
            records = readings.records(arm)
            cost = [quantity(records[0].cost.parameters), quantity(records[0].cost.flops)] if records else [MISSING] * 2
            facts = [seeds_text(records, len(study.seeds)), *cost] * study.train
            rows.append((arm, *(self._cell(arm, name) for name in labels), *facts))
        header = ("arm", *labels.values(), *["seeds", "parameters", "FLOPs"] * study.train)
        return Table(header, tuple(rows), frozenset({"arm"}))

    def _cell(self, arm: str, name: str) -> str:
        try:
            about, values = self.readings.about(arm, name), self.readings.values(arm, name)
        except Undecidable:
            return MISSING
        if about.in_logs:
            return f"{geometric_mean(values):.3g}"
        found = Estimate.of(values)
        return f"{found.mean:.{about.digits}f}" + f" ± {found.half_width():.{about.digits}f}" * (
            found.count > 1 and not about.counted
        )

    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for arm in self.study.arms for note in self._notes(arm)))

    def _notes(self, arm: Arm) -> Iterator[str]:
        if matched := arm.matched:
            yield f"{arm.name} has {matched.ratio:.1%} of the {matched.on.replace('flops', 'FLOPs')} of {matched.arm}."
        if (entry := self.readings.entries[arm.name]) and len(arm.candidates) > 1:
            chosen = entry.identity()
            searched = {key for other in arm.candidates for key in differences(chosen, other.identity(), "")}
            settings = ", ".join(f"{key} = {_at(chosen, key)}" for key in sorted(searched))
            yield f"{arm.name}: of {len(arm.candidates)} candidates, validation chose {settings}."
        for scores in (record.metrics for record in self.readings.records(arm.name)):
            if {"test_bicubic_psnr", "test_bicubic_ssim"} <= scores.keys():
                yield f"Bicubic scores {scores['test_bicubic_psnr']:.2f} dB and SSIM {scores['test_bicubic_ssim']:.4f}."

    def published(self) -> list[str]:
        return [f"Published, for the paper's own set-up: {figure}" for figure in self.study.published]

    def verdicts_markdown(self) -> list[str]:
        blocks = []
        for verdict in self.verdicts:
            source = f" ({markdown_text(verdict.claim.source)})" if verdict.claim.source else ""
            blocks.append(f"**{verdict.label.capitalize()}.** {markdown_text(verdict.claim.statement)}{source}")
            blocks.append("\n".join(f"- {markdown_text(reason)}" for reason in verdict.reasons()))
        return blocks

    def draw(self, folder: Path) -> dict[str, str]:
        """Draws the curves and each probe. Returns each file's name, with what it shows."""
        readings, drawn = self.readings, {}
        records = {arm: readings.records(arm) for arm in readings.arms}
        if self.study.train and any(records.values()):
            draw_curves(self.title, records, folder / "curves.png")
            drawn["curves.png"] = "Training loss by step, and final scores"
        for number, (name, spec) in enumerate(self.study.probes.items(), 1):
            taken = {arm: [record for record in readings.probes(arm, name) if record.panels] for arm in readings.arms}
            if any(taken.values()):
                file = f"{number}-{re.sub(r'[^A-Za-z0-9]+', '-', name)[:40]}.png"
                when = {"init": "initial weights", "final": "final weights"}.get(
                    str(spec.at), f"after {spec.at} of the steps"
                )
                when = "weights at that loss" if spec.kind == "at-loss" else when
                drawn[file] = f"Probe {spec.kind}, {when}"
                draw_probe(f"{self.title}: {spec.kind}, {when}", taken, folder / file)
        return drawn

    def write(self, folder: Path) -> None:
        blocks = [
            f"# {markdown_text(self.title)}",
            markdown_text(self.study.description),
            markdown_text(self.scope),
            *self.verdicts_markdown(),
            self.table().markdown(),
            *map(markdown_text, [TABLE_KEY, *self.notes(), *self.published()]),
            *(f"![{markdown_text(shows)}]({file})" for file, shows in self.draw(folder).items()),
        ]
        write_text(folder / "report.md", "\n\n".join(filter(None, blocks)) + "\n")

    def as_json(self) -> dict[str, Any]:
        arms = {
            arm: [
                {"seed": r.run.seed, "id": r.run.id, "diverged": r.diverged, "metrics": r.metrics}
                for r in self.readings.records(arm)
            ]
            for arm in self.readings.arms
        }
        verdicts = [
            {
                "claim": verdict.claim.statement,
                "outcome": verdict.outcome,
                "exploratory": verdict.exploratory,
                "reasons": verdict.reasons(),
                "contrasts": [
                    c.condition.model_dump() | {"mean": c.summary()[0], "interval": c.summary()[1:]}
                    for c in verdict.contrasts
                ],
            }
            for verdict in self.verdicts
        ]
        return {
            "study": self.study.name,
            "scale": self.study.scale,
            "scope": self.scope,
            "arms": arms,
            "verdicts": verdicts,
        }


def _at(tree: Any, key: str) -> Any:
    for part in key.split("."):
        tree = tree.get(part) if isinstance(tree, dict) else None
    return tree
