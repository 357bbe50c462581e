"""Publishing existing records to W&B: each run, and one more for the leaderboard, verdicts and records."""

from collections import defaultdict
from pathlib import Path

lazy import wandb

from skipbench.bench.report import wandb_log
from skipbench.bench.report.board import Board
from skipbench.bench.report.exports import verdict_table
from skipbench.bench.report.folds import fold_table
from skipbench.bench.report.markdown import leaderboard_markdown
from skipbench.bench.report.publishing import read_folders
from skipbench.bench.report.records import ProbeRecord, StudyRecord
from skipbench.bench.report.store import record_files
from skipbench.configs.base import digest
from skipbench.configs.errors import SkipbenchError


def publish(*folders: Path | str, out: Path | str = "runs", mode: str = "offline") -> int:
    """Returns how many W&B runs it added. What was published before from `out` is left alone."""
    if mode == "online":
        wandb_log.require_server()
    results, root = read_folders(*folders), Path(out)
    board = Board.of(results)
    study_of = {key: names[0] for key, names in results.studies_by_entry().items()}
    done = wandb_log.published(root, mode)
    for key, record in results.runs.items():
        if key not in done:
            with wandb_log.RunLog(record.run, root, mode, study_of.get(record.run.entry.id)) as log:
                log.complete(record)
            if log.failed:
                raise SkipbenchError("W&B failed. The records are unaffected, and the same command carries on.")
    probes: dict[str, list[ProbeRecord]] = defaultdict(list)
    for key, probe in results.probes.items():
        if f"probe-{key}" not in done:
            probes[probe.run.id].append(probe)
    for taken in probes.values():
        wandb_log.log_probes(taken, root, mode, study_of.get(taken[0].run.entry.id))
    paths = [*results.paths.values(), *record_files(map(Path, folders))[StudyRecord]]
    key = digest([leaderboard_markdown(board), sorted(results.paths)])
    if key not in done:
        _publish_board(board, paths, key, root, mode)
    return len(results.runs.keys() - done) + len(probes) + (key not in done)


def _publish_board(board: Board, paths: list[Path], key: str, root: Path, mode: str) -> None:
    with wandb_log.start(root, mode, id=key, name="leaderboard", job_type="leaderboard") as session:
        tables = {f"leaderboard-{track.track.id}": track.table() for track in board.tracks}
        tables["verdicts"] = verdict_table(board)
        if (folds := fold_table(board)).rows:
            tables["five-folds"] = folds
        session.config.update({"tracks": {track.track.id: track.track.name for track in board.tracks}})
        session.log(
            {name: wandb.Table(list(each.header), [list(row) for row in each.rows]) for name, each in tables.items()}
        )
        artifact = wandb.Artifact("records", type="records")
        for name, path in {path.name: path for path in paths}.items():
            artifact.add_file(str(path), name)
        session.log_artifact(artifact)
    wandb_log.mark_published(root, mode, key)
