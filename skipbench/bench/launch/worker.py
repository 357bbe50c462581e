"""What a job's process does: take the run's lock, train it if it has no record, and probe it."""

from contextlib import ExitStack
from dataclasses import replace

from filelock import Timeout

from skipbench.bench.jobs import Job, Placement
from skipbench.bench.probes.runner import take_probes
from skipbench.bench.training import ranks
from skipbench.bench.training.run import train


def execute(job: Job, placement: Placement) -> bool:
    """Whether this call trained the run: not if it has a record, or another process has it."""
    ranks.connect(placement)
    with ExitStack() as held:
        ours = True
        if placement.rank == 0:
            try:
                held.enter_context(job.lock())
            except Timeout:
                ours = False
        ours, untrained = ranks.from_first((ours, job.trains and not job.record.exists()))
        if ours and untrained:
            train(job, placement)
        if ours and placement.rank == 0 and not job.is_done():
            with ranks.alone():
                take_probes(job, replace(placement, world=1))
        return bool(ours and untrained)
