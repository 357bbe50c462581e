"""One study's report: its experiment, table, verdicts and figure."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skipbench.bench.report.records import RunRecord
from skipbench.bench.report.selection import Finished, arm_records, chosen_entry
from skipbench.bench.report.statistics import Estimate
from skipbench.bench.report.store import write_text
from skipbench.bench.report.tables import MISSING, Table, estimate_text, markdown_text, quantity
from skipbench.bench.report.verdicts import Verdict, judge, scope
from skipbench.configs.entries import Entry
from skipbench.configs.metrics import metric_label
from skipbench.configs.planning import differences
from skipbench.configs.studies import Study


def estimate_of(records: list[RunRecord], metric: str) -> Estimate | None:
    scores = [score for record in records if (score := record.score(metric)) is not None]
    return Estimate.of(scores) if scores and len(scores) == len(records) else None


def seeds_text(records: list[RunRecord], wanted: int) -> str:
    diverged = sum(record.diverged for record in records)
    return f"{len(records)}{f' of {wanted}' * (len(records) < wanted)}{f' ({diverged} diverged)' * (diverged > 0)}"


@dataclass(frozen=True)
class StudyReport:
    study: Study
    records: dict[str, list[RunRecord]]
    entries: dict[str, Entry | None]
    verdicts: list[Verdict]

    @classmethod
    def of(cls, study: Study, finished: Finished) -> "StudyReport":
        records = {arm.name: list(arm_records(study, arm, finished).values()) for arm in study.arms}
        entries = {arm.name: chosen_entry(study, arm, finished) for arm in study.arms}
        return cls(study, records, entries, judge(study, finished))

    @property
    def title(self) -> str:
        return self.study.name + f" ({self.study.scale})" * bool(self.study.scale)

    @property
    def scope(self) -> str:
        return scope(self.study)

    def table(self) -> Table:
        study = self.study
        tracks = [arm.candidates[0].track for arm in study.arms]
        claimed = [condition.metric for claim in study.claims for condition in claim.conditions if condition.metric]
        metrics = list(dict.fromkeys([*(track.metric for track in tracks), *claimed]))
        rows = []
        for arm in study.arms:
            records = self.records[arm.name]
            own = arm.candidates[0].track.metrics
            scores = [estimate_text(name, estimate_of(records, name) if name in own else None) for name in metrics]
            cost = [quantity(records[0].cost.parameters), quantity(records[0].cost.flops)] if records else [MISSING] * 2
            rows.append((arm.name, *scores, seeds_text(records, len(study.seeds)), *cost))
        return Table(
            ("arm", *map(metric_label, metrics), "seeds", "parameters", "FLOPs"),
            tuple(rows),
            frozenset({"arm"}),
        )

    def notes(self) -> list[str]:
        """How near matching came, what a search chose, and what bicubic scores."""
        notes = []
        for arm in self.study.arms:
            entry = self.entries[arm.name]
            if matched := arm.matched:
                notes.append(
                    f"{arm.name} has {matched.ratio:.1%} of the {matched.on.replace('flops', 'FLOPs')} of {matched.arm}."
                )
            if entry and len(arm.candidates) > 1:
                searched = {
                    key for other in arm.candidates for key in differences(entry.identity(), other.identity(), "")
                }
                chosen = ", ".join(f"{key} = {_at(entry.identity(), key)}" for key in sorted(searched))
                notes.append(f"{arm.name}: of {len(arm.candidates)} candidates, validation chose {chosen}.")
            for scores in (
                record.metrics for record in self.records[arm.name] if "test_bicubic_psnr" in record.metrics
            ):
                notes.append(
                    f"Bicubic scores {scores['test_bicubic_psnr']:.2f} dB and SSIM {scores['test_bicubic_ssim']:.4f}."
                )
        return list(dict.fromkeys(notes))

    def verdicts_markdown(self) -> list[str]:
        blocks = []
        for verdict in self.verdicts:
            source = f" ({markdown_text(verdict.claim.source)})" if verdict.claim.source else ""
            blocks.append(f"**{verdict.label.capitalize()}.** {markdown_text(verdict.claim.statement)}{source}")
            blocks.append("\n".join(f"- {markdown_text(reason)}" for reason in verdict.reasons()))
        return blocks

    def write(self, folder: Path) -> Path:
        """Writes `report.md` and its figure, and returns the figure's path."""
        from skipbench.bench.report.figures import draw_curves

        draw_curves(self.title, self.records, folder / "curves.png")
        blocks = [
            f"# {markdown_text(self.title)}",
            markdown_text(self.study.description),
            markdown_text(self.scope),
            "![Training loss and validation score by step](curves.png)",
            self.table().markdown(),
            "Scores are means over seeds, ± half their 95 % interval.",
            *map(markdown_text, self.notes()),
            *self.verdicts_markdown(),
        ]
        write_text(folder / "report.md", "\n\n".join(filter(None, blocks)) + "\n")
        return folder / "curves.png"

    def as_json(self) -> dict[str, Any]:
        arms = {
            name: [{"seed": r.run.seed, "id": r.run.id, "diverged": r.diverged, "metrics": r.metrics} for r in records]
            for name, records in self.records.items()
        }
        verdicts = [
            {
                "claim": verdict.claim.statement,
                "outcome": verdict.outcome,
                "exploratory": verdict.exploratory,
                "reasons": verdict.reasons(),
                "contrasts": [
                    each.condition.model_dump()
                    | {"difference": each.difference.mean, "interval": each.difference.interval()}
                    for each in verdict.contrasts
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
