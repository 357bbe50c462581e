"""Child processes, forked from a server that has imported torch once, which never outlive their launcher."""

import multiprocessing
import os
import signal
import sys
import threading
import traceback
import types
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from skipbench.bench.jobs import Interrupted
from skipbench.configs.errors import SkipbenchError


@dataclass(frozen=True)
class Failure:
    reason: str
    out_of_memory: bool = False
    interrupted: bool = False


class Child:
    """Calls `module:function`, named so that the launcher itself need not import torch."""

    def __init__(
        self, function: str, *arguments: Any, log: Path | None = None, environment: dict[str, str] | None = None
    ) -> None:
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["skipbench.bench.launch.preload"])
        self.answer, sender = context.Pipe(duplex=False)
        environment = os.environ | (environment or {})
        self.process = context.Process(target=_serve, args=(sender, function, arguments, environment, log))
        with _main_module_hidden():
            self.process.start()
        sender.close()

    def result(self) -> Any:
        """What the function returned, or a `Failure`."""
        try:
            return self.answer.recv()
        except EOFError:
            self.process.join()
            code = self.process.exitcode or 0
            if code == -signal.SIGKILL:
                return Failure("killed, as happens when the machine runs out of memory", out_of_memory=True)
            return Failure(f"ended by {signal.Signals(-code).name}" if code < 0 else f"ended with status {code}")
        finally:
            self.answer.close()

    def kill(self) -> None:
        self.process.kill()
        self.process.join()


def call(function: str, *arguments: Any) -> Any:
    child = Child(function, *arguments)
    try:
        result = child.result()
    finally:
        child.kill()
    if isinstance(result, Failure):
        raise SkipbenchError(result.reason)
    return result


@contextmanager
def interruptible() -> Iterator[None]:
    """Makes SIGTERM unwind the stack, as Ctrl-C does, so that children get to save their work."""

    def interrupt(number: int, frame: Any) -> None:
        raise Interrupted(number)

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


@contextmanager
def _main_module_hidden() -> Iterator[None]:
    # Otherwise each child runs the user's script again, unless it is guarded by `if __name__ == "__main__"`.
    main, sys.modules["__main__"] = sys.modules["__main__"], types.ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


def _serve(answer: Connection, function: str, arguments: Any, environment: dict[str, str], log: Path | None) -> None:
    threading.Thread(target=_exit_with_launcher, daemon=True).start()
    # The launcher passes Ctrl-C on as SIGTERM.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ.clear()
    os.environ.update(environment)
    # Standard output belongs to the launcher's result, whatever a user's code prints.
    os.dup2(2, 1)
    try:
        if log:
            log.parent.mkdir(parents=True, exist_ok=True)
            with log.open("ab") as file:
                os.dup2(file.fileno(), 1)
                os.dup2(file.fileno(), 2)
        result = resolve_name(function)(*arguments)
    except Interrupted:
        result = Failure("interrupted", interrupted=True)
    except Exception as error:
        if log:
            with suppress(OSError):
                traceback.print_exc()
        result = describe_failure(error)
    answer.send(result)


def describe_failure(error: Exception) -> Failure:
    if isinstance(error, SkipbenchError):
        return Failure(str(error))
    text = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
    signs = ("out of memory", "can't allocate memory", "memoryerror")
    return Failure(text, out_of_memory=any(sign in text.lower() for sign in signs))


def _exit_with_launcher() -> None:
    launcher = multiprocessing.parent_process()
    assert launcher
    launcher.join()
    os._exit(1)
