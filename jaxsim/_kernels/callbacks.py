"""What JAX makes of an exception in a callback to the host."""

import contextlib
import logging
from collections.abc import Iterator


@contextlib.contextmanager
def silent_callback_log() -> Iterator[None]:
    """JAX would print the whole traceback before it raises."""
    logger = logging.getLogger("jax._src.callback")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled


def callback_failure(error: Exception) -> str | None:
    """Where and why a callback failed, if that caused `error`. JAX keeps only its text."""
    if "error calling callback" not in str(error):
        return None
    place, _, cause = str(error).rpartition("  File ")[2].partition("\n")
    return f"{place}: {cause.strip()}"
