"""Another program as a child process. However it ends, nothing that it has started runs on."""

import collections
import contextlib
import os
import secrets
import signal
import subprocess
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

import psutil

_MARK = "JAXSIM_CHILD"  # in the environment, which even a process that has left its group inherits
_TAIL_BYTES = 300


class Ending(NamedTuple):
    status: int | None  # None if it was stopped
    last_line: str


class _Terminated(BaseException):
    pass


@contextlib.contextmanager
def unwinding_on_termination() -> Iterator[None]:
    """A signal that would end this process at once first lets the block clean up."""
    is_main = threading.current_thread() is threading.main_thread()
    signals = (signal.SIGTERM, signal.SIGHUP) if is_main else ()
    fatal = [number for number in signals if signal.getsignal(number) == signal.SIG_DFL]
    received = []

    def unwind(number: int, frame: object) -> None:
        received.append(number)
        if len(received) == 1:
            raise _Terminated

    try:
        for number in fatal:
            signal.signal(number, unwind)
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])


def run_child(arguments: list[str], folder: Path, seconds: float) -> Ending:
    """It is stopped after so many `seconds`."""
    mark, tail = secrets.token_hex(8), collections.deque[bytes](maxlen=2)
    process = subprocess.Popen(
        arguments,
        cwd=folder,
        env=os.environ | {_MARK: mark},
        process_group=0,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    reader = threading.Thread(target=_keep_tail, args=(process.stdout, tail), daemon=True)
    try:
        reader.start()
        status = process.wait(seconds)
    except subprocess.TimeoutExpired:
        status = None
    finally:
        _stop(process, mark)
    reader.join(1)
    lines = b"".join(tail)[-_TAIL_BYTES:].decode(errors="replace").strip().splitlines()
    return Ending(status, lines[-1].strip() if lines else "")


def _keep_tail(output: IO[bytes], tail: collections.deque[bytes]) -> None:
    with output:
        tail.extend(iter(lambda: output.read(2**16), b""))


def _stop(process: subprocess.Popen[bytes], mark: str) -> None:
    """A child may have left the group, lost its parent or cleared its environment."""
    family = []
    if process.poll() is None:
        with contextlib.suppress(psutil.Error):
            family = psutil.Process(process.pid).children(recursive=True)
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    born = psutil.Process().create_time()
    for other in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            is_later = other.create_time() >= born
            if other in family or (is_later and other.environ().get(_MARK) == mark):
                other.kill()
    process.wait()
