"""What JAX makes of an exception in a callback to the host."""

import contextlib
import logging
from collections.abc import Iterator

from jaxsim._base.faults import place_and_cause


@contextlib.contextmanager
def silent_callback_log() -> Iterator[None]:
    """JAX would print the whole traceback before it raises."""
    logger = logging.getLogger("jax._src.callback")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled


class CallbackFailure(Exception):
    """JAX keeps only the text of a callback's error, so this one's is made to be found there."""


@contextlib.contextmanager
def in_callback() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # a user's code may raise anything
        raise CallbackFailure(place_and_cause(error)) from error


def callback_failure(error: Exception) -> str | None:
    """Where and why a callback failed, if that caused `error`."""
    if "error calling callback" not in str(error):
        return None
    _, is_told, told = str(error).rpartition(f"{CallbackFailure.__name__}: ")
    place, _, cause = str(error).rpartition("  File ")[2].partition("\n")
    return told.strip() if is_told else f"{place}: {cause.strip()}"
