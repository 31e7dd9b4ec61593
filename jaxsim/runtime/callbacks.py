"""Calls from compiled code to the host, and what JAX makes of an exception in one."""

import contextlib
import logging
import re
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
from jax.experimental.buffer_callback import buffer_callback

from jaxsim.inputs.faults import place_and_cause


def call_host(function: Callable[[Any], Any], like: Any, given: Any) -> Any:
    """`function(given)` on NumPy copies, with results shaped `like`. `vmap` adds an axis to all."""
    try:
        jax.local_devices(backend="cpu")
    except RuntimeError:
        cause = "this policy calls Python in each step, for which JAX needs its CPU backend"
        raise ValueError(f"{cause}: add it to JAX_PLATFORMS, as in cuda,cpu") from None
    like = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype), like)

    def on_copies(given: Any) -> Any:
        return function(jax.tree.map(lambda leaf: np.asarray(leaf).copy(), given))

    def into_buffers(context: Any, buffers: Any, given: Any) -> None:
        jax.tree.map(lambda out, new: np.copyto(np.asarray(out), new), buffers, on_copies(given))

    def anywhere(given: Any) -> Any:
        return jax.pure_callback(on_copies, like, given, vmap_method="broadcast_all")

    # `pure_callback` makes a JAX array of each argument, which can take longer than a step. It
    # leaves large copies to the threads that run programs, and hangs if all of those are waiting.
    in_place = buffer_callback(into_buffers, like, vmap_method="broadcast_all")
    return jax.lax.platform_dependent(given, cpu=in_place, default=anywhere)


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
    _, is_told, told = str(error).rpartition(f"{CallbackFailure.__name__}: ")
    if not (is_told or re.search("calling (buffer )?callback", str(error))):
        return None
    place, _, cause = str(error).rpartition("  File ")[2].partition("\n")
    return told.strip() if is_told else f"{place}: {cause.strip()}"
