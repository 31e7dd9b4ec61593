"""Ctrl-C in long work: it is never lost, and what the work has found is saved first."""

import contextlib
import dataclasses
import signal
import threading
from collections.abc import Callable, Iterator
from types import FrameType

from jaxsim.files.reading import FileError

_saving = threading.RLock()
_rescues: list[Callable[[], None]] = []


@dataclasses.dataclass
class CtrlC:
    pressed: bool = False


@contextlib.contextmanager
def watching_ctrl_c(defer: Callable[[], bool] = lambda: False) -> Iterator[CtrlC]:
    """A block that ends in `KeyboardInterrupt` after Ctrl-C, even if its code swallows that.

    JAX does so in its callbacks. If `defer()` is true at the time, the block runs on until it ends
    by itself. Only the first press counts, as some launchers pass one press on twice.
    """
    ctrl_c, previous = CtrlC(), signal.getsignal(signal.SIGINT)
    if not callable(previous) or threading.current_thread() is not threading.main_thread():
        yield ctrl_c  # Python raises no KeyboardInterrupt here
        return

    def handle(number: int, frame: FrameType | None) -> None:
        try:
            previous(number, frame)
        except KeyboardInterrupt:
            is_first, ctrl_c.pressed = not ctrl_c.pressed, True
            if is_first and not defer():
                raise

    signal.signal(signal.SIGINT, handle)
    try:
        yield ctrl_c
    except Exception as error:
        # Any other error may be the interrupt in disguise, but a failure to save must be told.
        if not ctrl_c.pressed or isinstance(error, FileError):
            raise
    finally:
        signal.signal(signal.SIGINT, previous)
    if ctrl_c.pressed:
        raise KeyboardInterrupt


@contextlib.contextmanager
def saving() -> Iterator[None]:
    """A block that Ctrl-C waits for."""
    with watching_ctrl_c(defer=lambda: True), _saving:
        yield


@contextlib.contextmanager
def rescuing(rescue: Callable[[], None]) -> Iterator[None]:
    """Call `rescue` once if Ctrl-C ends the block. That may happen on another thread."""
    _rescues.append(rescue)
    try:
        with watching_ctrl_c():
            yield
    except KeyboardInterrupt:
        with saving():
            if rescue in _rescues:
                _rescues.remove(rescue)
                rescue()
        raise
    finally:
        with contextlib.suppress(ValueError):
            _rescues.remove(rescue)


@contextlib.contextmanager
def rescued() -> Iterator[None]:
    """For ending a process whose main thread is stuck: in this block, all that can be is saved."""
    with _saving:
        while _rescues:
            _rescues.pop()()
        yield
