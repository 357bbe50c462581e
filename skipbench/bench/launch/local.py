"""Runs on this machine's devices, each in processes of its own, as many at once as fit."""

import os
import secrets
import sys
import tempfile
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from multiprocessing.connection import wait
from typing import Any

from skipbench.bench.jobs import Job, Placement
from skipbench.bench.launch.mps import Services
from skipbench.bench.launch.pool import Device, Pool
from skipbench.bench.launch.processes import Child, Failure
from skipbench.bench.launch.progress import Display

EXECUTE = "skipbench.bench.launch.worker:execute"
POLL_SECONDS = 0.25
SECONDS_TO_SAVE = 60


@dataclass
class Attempt:
    job: Job
    need: int
    retries: int = 1
    restarted: bool = False
    devices: list[Device] = field(default_factory=list)
    children: list[Child] = field(default_factory=list)
    results: dict[int, Any] = field(default_factory=dict)
    shared: bool = False

    def start(self, devices: list[Device], threads: int, scratch: str, mps: Services) -> None:
        self.devices, self.results, self.children = devices, {}, []
        rendezvous = f"file://{scratch}/{secrets.token_hex(8)}"
        for rank, device in enumerate(devices):
            client = mps.environments.get(device.name)
            placement = Placement("cuda:0" if client else device.name, threads, rank, len(devices), rendezvous)
            log = self.job.store.log(self.job.run)
            self.children.append(Child(EXECUTE, self.job, placement, log=log, environment=client))

    def poll(self) -> bool:
        """Whether it has ended. One failed rank ends it, since the others would wait for ever."""
        for rank, child in enumerate(self.children):
            if rank not in self.results and child.answer.poll():
                self.results[rank] = child.result()
        return self.failure is not None or len(self.results) == len(self.children)

    def end(self, pool: Pool) -> None:
        pool.release(self.devices, self.need)
        for child in self.children:
            child.kill()

    @property
    def found_trained(self) -> bool:
        # A second try may find the record that the first one wrote.
        return self.job.trains and not (self.restarted or self.failure or self.results.get(0))

    @property
    def failure(self) -> Failure | None:
        return next((result for result in self.results.values() if isinstance(result, Failure)), None)


def run_locally(jobs: Sequence[Job], needs: dict[str, int], pool: Pool, display: Display) -> dict[str, str]:
    """Returns why each failed run failed. `jobs` start in the order given."""
    if pool.per_run > 1:
        # The ranks are all on this machine, so they listen nowhere else.
        for name in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
            os.environ.setdefault(name, "lo0" if sys.platform == "darwin" else "lo")
    waiting = deque(Attempt(job, needs[job.run.id]) for job in jobs)
    running: list[Attempt] = []
    elsewhere: list[Attempt] = []
    failures = {}
    with tempfile.TemporaryDirectory() as scratch, Services(pool, len(jobs)) as mps:
        try:
            while waiting or running or elsewhere:
                while waiting and (devices := pool.claim(waiting[0].need)):
                    running.append(waiting.popleft())
                    running[-1].start(devices, pool.threads, scratch, mps)
                wait(
                    [child.answer for each in running for child in each.children if not child.answer.closed],
                    POLL_SECONDS,
                )
                for attempt in list(running):
                    job = attempt.job
                    attempt.shared |= any(
                        len(device.claims) > attempt.devices.count(device) for device in attempt.devices
                    )
                    display.running(job, ", ".join(dict.fromkeys(device.name for device in attempt.devices)))
                    if not attempt.poll():
                        continue
                    failure = attempt.failure
                    if mps.environments and failure and not failure.interrupted:
                        _leave_mps(mps, running, waiting, pool, display)
                        break
                    running.remove(attempt)
                    attempt.end(pool)
                    _drop_finished(waiting, display)
                    if job.is_done():
                        display.ended(job, elsewhere=attempt.found_trained)
                    elif failure is None:
                        elsewhere.append(attempt)
                    elif attempt.retries and (failure.interrupted or (failure.out_of_memory and attempt.shared)):
                        # Its neighbours may have been the cause, so it gets one try with the device to itself.
                        need = max(device.memory for device in pool.devices) if failure.out_of_memory else attempt.need
                        waiting.append(Attempt(job, need, retries=0, restarted=True))
                        display.paused(job)
                    else:
                        failures[job.run.id] = f"{failure.reason} (log: {job.store.log(job.run)})"
                        display.ended(job, failures[job.run.id])
                for attempt in list(elsewhere):
                    display.running(attempt.job, "in another process")
                    if not attempt.job.is_taken():
                        elsewhere.remove(attempt)
                        waiting.append(attempt)
                display.refresh()
        finally:
            _stop([child for attempt in running for child in attempt.children], display)
    return failures


def _drop_finished(waiting: deque[Attempt], display: Display) -> None:
    """Runs that another launcher has finished would otherwise count towards the time left until their turn."""
    for attempt in [each for each in waiting if each.job.is_done()]:
        waiting.remove(attempt)
        display.ended(attempt.job, elsewhere=attempt.found_trained)


def _leave_mps(mps: Services, running: list[Attempt], waiting: deque[Attempt], pool: Pool, display: Display) -> None:
    """MPS may be what failed, and one client's crash leaves the others' state undefined, so none gets to save it."""
    while running:
        attempt = running.pop()
        attempt.end(pool)
        display.paused(attempt.job)
        waiting.appendleft(Attempt(attempt.job, attempt.need, attempt.retries, restarted=True))
    mps.close()
    display.say("A run failed under NVIDIA's MPS. Going on without it, from the last checkpoints.")


def _stop(children: list[Child], display: Display) -> None:
    try:
        if children:
            display.say("Stopping: saving checkpoints. The same command carries on from them.")
        for child in children:
            child.process.terminate()
        deadline = time.monotonic() + SECONDS_TO_SAVE
        for child in children:
            child.process.join(max(0, deadline - time.monotonic()))
    finally:
        for child in children:
            child.kill()
