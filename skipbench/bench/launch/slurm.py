"""Runs as a Slurm job array. A task that is pre-empted or out of time is requeued and resumes from its checkpoint."""

import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass

import submitit
from submitit.core.utils import DelayedSubmission, FailedJobError

from skipbench.bench.jobs import Interrupted, Job
from skipbench.bench.launch.external import place_this_process
from skipbench.bench.launch.options import Launch
from skipbench.bench.launch.progress import Display
from skipbench.configs.errors import SkipbenchError
lazy from skipbench.bench.launch.worker import execute

POLL_SECONDS = 2
SECONDS_BETWEEN_QUEUE_CHECKS = 10
# Slurm's default MaxArraySize is 1001.
MAX_ARRAY = 1000
MAX_REQUEUES = 1000


@dataclass
class ArrayTask:
    job: Job
    launch: Launch

    def __call__(self) -> None:
        try:
            execute(self.job, place_this_process(self.launch))
        except Interrupted as stop:
            # The checkpoint is written. After SIGTERM Slurm requeues by itself; at the time limit submitit does.
            if stop.signal == signal.SIGUSR2:
                signal.raise_signal(stop.signal)
            sys.exit(128 + stop.signal)

    def checkpoint(self) -> DelayedSubmission:
        return DelayedSubmission(self)


def run_on_slurm(jobs: Sequence[Job], launch: Launch, display: Display) -> dict[str, str]:
    """Returns why each failed run failed."""
    tasks = _submit(jobs, launch)
    pending = {job.run.id: (job, task) for job, task in zip(jobs, tasks, strict=True)}
    arrays = sorted({task.job_id.partition("_")[0] for task in tasks})
    display.say(f"Submitted as Slurm job {', '.join(arrays)}.")
    failures, queue, checked = {}, {task.job_id for task in tasks}, time.monotonic()
    try:
        while pending:
            time.sleep(POLL_SECONDS)
            if time.monotonic() - checked > SECONDS_BETWEEN_QUEUE_CHECKS:
                queue, checked = _queued(queue), time.monotonic()
            for key, (job, task) in list(pending.items()):
                if job.is_done():
                    display.ended(pending.pop(key)[0])
                elif task.job_id not in queue and not job.is_taken():
                    failures[key] = f"its Slurm job ended without a record (log: {task.paths.stderr})"
                    display.ended(pending.pop(key)[0], failures[key])
                elif job.progress() is not None:
                    display.running(job, f"job {task.job_id}")
            display.refresh()
    except BaseException:
        display.say("Cancelling the Slurm jobs. The same command carries on from their checkpoints.")
        subprocess.run(["scancel", *arrays], check=False)
        raise
    return failures


def _submit(jobs: Sequence[Job], launch: Launch) -> list[submitit.Job[None]]:
    options = launch.slurm
    assert options
    if not shutil.which("sbatch"):
        raise SkipbenchError("--slurm needs Slurm's commands, and sbatch is not on the PATH")
    executor = submitit.SlurmExecutor(jobs[0].store.root / "logs" / "slurm", max_num_timeout=MAX_REQUEUES)
    executor.update_parameters(
        job_name=f"skipbench-{jobs[0].study or 'run'}",
        partition=options.partition,
        account=options.account,
        time=options.minutes,
        ntasks_per_node=max(1, options.gpus),
        gres=f"gpu:{options.gpus}" if options.gpus else None,
        cpus_per_task=options.cpus,
        mem=f"{options.memory_gb}G" if options.memory_gb else None,
        additional_parameters={"requeue": True},
    )
    tasks: list[submitit.Job[None]] = []
    try:
        for start in range(0, len(jobs), MAX_ARRAY):
            tasks += executor.submit_array([ArrayTask(job, launch) for job in jobs[start : start + MAX_ARRAY]])
    except FailedJobError as error:
        for task in tasks:
            task.cancel(check=False)
        raise SkipbenchError(f"Slurm refused the job: {str(error).strip()}") from None
    return tasks


def _queued(previous: set[str]) -> set[str]:
    # submitit asks sacct, which needs an accounting database that not every cluster has.
    answer = subprocess.run(["squeue", "--me", "--array", "--noheader", "--format=%i"], capture_output=True, text=True)
    return previous if answer.returncode else set(answer.stdout.split())
