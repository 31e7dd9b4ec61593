"""Programs that are long chains of small steps, which a CPU should run as one native function.

XLA's CPU runtime calls each kernel of a loop through a dispatcher, which takes far longer than
a step on a few words. It compiles a loop as a whole if the loop touches very few bytes, by
putting it in a call that has a mark. Here we set that mark ourselves, which changes no result.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.experimental.xla_metadata import set_xla_metadata

from jaxsim.xla.platforms import by_platform

T = TypeVar("T")


def as_one_kernel(function: Callable[..., T], *args: Any) -> T:
    """`function(*args)`. It must not sort, scatter or call back, or close over tracers."""

    def marked(*args: Any) -> T:
        (first, *others), tree = jax.tree.flatten(jax.jit(function)(*args))
        first = set_xla_metadata(first, xla_cpu_small_call="true", inlineable="false")
        results: T = jax.tree.unflatten(tree, [first, *others])
        return results

    return by_platform(*args, cpu=marked, accelerator=function)


def block(array: Array, corner: tuple[Any, ...], shape: tuple[int, ...]) -> Array:
    """The part of `array` from `corner` on. A corner that lies too far out is moved inside."""
    return lax.dynamic_slice(array, _as_indices(corner), shape, allow_negative_indices=False)


def entry(array: Array, *index: Any) -> Array:
    """`array[index]`, or the nearest entry."""
    return block(array, index, (1,) * array.ndim).reshape(())


def row(array: Array, index: Any) -> Array:
    """`array[index]`, or the nearest row."""
    return block(array, (index, 0), (1, array.shape[1]))[0]


def column(array: Array, index: Any) -> Array:
    """`array[:, index]`, or the nearest column."""
    return block(array, (0, index), (len(array), 1))[:, 0]


def put(array: Array, corner: tuple[Any, ...], values: Any) -> Array:
    """`array` with `values` from `corner` on. `values` lacks leading axes of length 1."""
    values = jnp.asarray(values, array.dtype)
    values = jnp.expand_dims(values, range(array.ndim - values.ndim))
    return lax.dynamic_update_slice(
        array, values, _as_indices(corner), allow_negative_indices=False
    )


def _as_indices(corner: tuple[Any, ...]) -> list[Array]:
    return [jnp.asarray(index, jnp.int32) for index in corner]
