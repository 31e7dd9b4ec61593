"""How a command ends after Ctrl-C: within seconds, and with status 130."""

import contextlib
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator

from rich.console import Console

from jaxsim.cli.errors import reporting_errors
from jaxsim.files.writing import remove_scratch_files
from jaxsim.runtime.interrupts import rescued, watching_ctrl_c

_INTERRUPTED = 128 + signal.SIGINT
_GRACE_SECONDS = 3.0  # for the main thread to stop by itself


@contextlib.contextmanager
def stopping_on_ctrl_c() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield  # signals belong to the program that has started this thread
        return
    with _watchdog(), watching_ctrl_c() as ctrl_c:
        try:
            yield
        finally:
            if ctrl_c.pressed:
                _exit_now()


@contextlib.contextmanager
def _watchdog() -> Iterator[None]:
    """Python handles a signal only once the main thread is back from XLA, which may take minutes.

    But it writes the signal's number to a socket at once, and another thread can wait for that.
    """
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    ended = threading.Event()

    def watch() -> None:
        with reader:
            while numbers := reader.recv(64):
                if signal.SIGINT in numbers and not ended.wait(_GRACE_SECONDS):
                    try:
                        with reporting_errors(), rescued():
                            _exit_now()
                    finally:
                        _exit_now()  # the rescue has failed

    threading.Thread(target=watch, daemon=True).start()
    previous = signal.set_wakeup_fd(writer.fileno())
    try:
        yield
    finally:
        signal.set_wakeup_fd(previous)
        ended.set()
        writer.close()


def _exit_now() -> None:
    """Python's own exit would wait for a running program, and crash under a compilation."""
    remove_scratch_files()
    with contextlib.suppress(OSError):  # Ctrl-C also ends the other side of a pipe
        Console(stderr=True).show_cursor()  # a progress bar hides it
        print("jaxsim: interrupted", file=sys.stderr, flush=True)
    with contextlib.suppress(OSError):
        sys.stdout.flush()
    os._exit(_INTERRUPTED)
