"""Choosing settings by what the hardware has, and describing it for the record."""

import ctypes
import json
import platform
import re
import subprocess
from importlib import metadata
from pathlib import Path

import torch

import skipbench
from skipbench.bench.jobs import Placement
from skipbench.bench.report.records import Environment

PACKAGES = ("skipbench", "torch", "lightning", "torchmetrics", "numpy")
M_TRIM_THRESHOLD, M_MMAP_MAX, MADV_HUGEPAGE = -1, -4, 14
HUGE_PAGED_BYTES = 4 * 2**30


def dtype_for(precision: str, device: str) -> str:
    """Without hardware for it, bf16 is emulated and far slower than fp32."""
    if precision != "auto":
        return precision
    if device == "cpu":
        return "bf16" if torch.cpu._is_avx512_bf16_supported() else "fp32"
    return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp32"


def autocast(dtype: str, device: str) -> torch.autocast:
    # No cache, as in Lightning's own: with one, the gradients of a weight that is used twice are summed in bf16.
    return torch.autocast(torch.device(device).type, torch.bfloat16, enabled=dtype == "bf16", cache_enabled=False)


def tune_process(threads: int) -> None:
    torch.set_num_threads(threads)
    # Exact resume on a GPU needs the same kernels, summing in the same order, every time.
    torch.backends.cudnn.deterministic = True
    # fp32 means fp32; cuDNN would round convolutions to TF32.
    torch.backends.cudnn.allow_tf32 = False
    if platform.libc_ver()[0] == "glibc":
        _tune_allocator()


def _tune_allocator() -> None:
    libc = ctypes.CDLL(None)
    # Left alone, glibc returns each large tensor to the system, and the next step faults it in again.
    libc.mallopt(M_MMAP_MAX, 0)
    libc.mallopt(M_TRIM_THRESHOLD, -1)
    # Activations overrun the TLB on small pages. This marks the heap's next addresses, and uses no memory itself.
    libc.valloc.restype = ctypes.c_void_p
    size = ctypes.c_size_t(HUGE_PAGED_BYTES)
    heap = ctypes.c_void_p(libc.valloc(size))
    libc.madvise(heap, size, MADV_HUGEPAGE)
    libc.free(heap)


def device_name(device: str) -> str:
    if device != "cpu":
        return torch.cuda.get_device_name(device)
    info = Path("/proc/cpuinfo")
    return processor_name(info.read_text() if info.exists() else "")


def processor_name(cpuinfo: str) -> str:
    fields = dict(re.findall(r"^(.+?)\s*: (.+)", cpuinfo, re.MULTILINE))
    # Virtual machines give processors of very different speeds one name, such as "AMD EPYC".
    generation = f", family {fields['cpu family']} model {fields['model']}" if "cpu family" in fields else ""
    return f"{fields.get('model name', platform.machine())} ({torch.backends.cpu.get_cpu_capability()}{generation})"


def environment(placement: Placement, dtype: str, compiled: bool = False) -> Environment:
    return Environment(
        accelerator="cpu" if placement.device == "cpu" else "cuda",
        hardware=device_name(placement.device),
        devices=placement.world,
        threads=torch.get_num_threads(),
        dtype=dtype,
        compiled=compiled,
        versions={"python": platform.python_version()} | {name: metadata.version(name) for name in PACKAGES},
        commit=_commit(),
    )


def _commit() -> str | None:
    """skipbench's own commit, never that of the folder the user happens to be in."""
    root = Path(skipbench.__file__).parents[1]
    if (root / ".git").exists():
        command = ["git", "-C", str(root), "describe", "--always", "--abbrev=12", "--exclude=*", "--dirty"]
        return subprocess.run(command, capture_output=True, text=True).stdout.strip() or None
    origin = json.loads(metadata.distribution("skipbench").read_text("direct_url.json") or "{}")
    return origin.get("vcs_info", {}).get("commit_id")
