"""NVIDIA's Multi-Process Service (MPS), under which runs that share a GPU overlap instead of taking turns."""

import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack

from skipbench.bench.launch.pool import Device, Pool

CONTROL = "nvidia-cuda-mps-control"
# `read` returns when the launcher closes the pipe or dies, so the daemon cannot outlive it.
KEEPER = f"{CONTROL} -d >/dev/null && echo started && read _; echo 'quit -t 10' | {CONTROL} >/dev/null"


class Services(ExitStack):
    """A private daemon for each GPU that runs will share. None if the user has set up their own."""

    def __init__(self, pool: Pool, runs: int) -> None:
        super().__init__()
        # By device, what makes a process a client. It then sees that GPU alone, as cuda:0.
        self.environments: dict[str, dict[str, str]] = {}
        self.callback(self.environments.clear)
        if runs > len(pool.devices) and shutil.which(CONTROL) and "CUDA_MPS_PIPE_DIRECTORY" not in os.environ:
            for device in pool.devices:
                if device.uuid and device.seats > 1:
                    self._start(device)

    def _start(self, device: Device) -> None:
        folder = self.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        environment = {
            "CUDA_VISIBLE_DEVICES": f"GPU-{device.uuid}",
            "CUDA_MPS_PIPE_DIRECTORY": folder,
            "CUDA_MPS_LOG_DIRECTORY": folder,
        }
        keeper = subprocess.Popen(
            ["sh", "-c", KEEPER],
            env=os.environ | environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            # Out of Ctrl-C's reach, since runs still need the GPU to save their checkpoints.
            start_new_session=True,
        )
        assert keeper.stdout
        self.enter_context(keeper)
        if keeper.stdout.readline():
            self.environments[device.name] = environment
