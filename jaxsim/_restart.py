"""Redo only the worlds that ended, so that the cost follows their number and not the batch's."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.custom_batching import custom_vmap

T = TypeVar("T")


def restart_where(mask: Array, fresh: Callable[[Any], T], inputs: Any, values: T) -> T:
    """`values`, with `fresh(inputs)` in the worlds where `mask` is set.

    Every leaf leads with the axes of `mask`. In `inputs` such an axis may have length 1, for a
    value that the worlds share. `fresh` sees one world, and must not close over traced values.
    """

    @custom_vmap
    def restart(mask: Array, inputs: Any, values: T) -> T:
        return _restart_in_chunks(mask, fresh, inputs, values)

    # `vmap` would run the loop until its slowest lane ends, and copy all of `values` in each
    # round. Taking the new axis as more worlds avoids both.
    @restart.def_vmap
    def more_worlds(size: int, batched: list[Any], *args: Any) -> tuple[T, Any]:
        mask, inputs, values = jax.tree.map(
            lambda has_axis, leaf: leaf if has_axis else leaf[None], tuple(batched), args
        )
        mask, values = jax.tree.map(
            lambda leaf: jnp.broadcast_to(leaf, (size, *leaf.shape[1:])), (mask, values)
        )
        return restart_where(mask, fresh, inputs, values), jax.tree.map(lambda _: True, values)

    restarted: T = restart(mask, inputs, values)
    return restarted


def chunk_size(num_worlds: int) -> int:
    """A CPU gains nothing from redoing worlds together. An accelerator would idle on just one."""
    return 1 if jax.default_backend() == "cpu" else min(num_worlds, max(64, num_worlds // 64))


def _restart_in_chunks(mask: Array, fresh: Callable[[Any], T], inputs: Any, values: T) -> T:
    shape, count = mask.shape, math.prod(mask.shape)
    chunk = chunk_size(count)
    worlds = jnp.arange(count, dtype=jnp.int32)

    def draw(world: Array, inputs: Any) -> T:
        where = jnp.unravel_index(world, shape)
        return fresh(jax.tree.map(lambda leaf: _read(leaf, where), inputs))

    def restart_some(carry: tuple[Array, Any, T]) -> tuple[Array, Any, T]:
        waiting, inputs, values = carry
        first = jnp.where(waiting, worlds, count).min()
        # Keys that depend on the loop's carry keep XLA from hoisting the draw out of the loop,
        # where it would run at every step. With one world, nothing else would depend on it.
        inputs = jax.tree.map(lambda leaf: _tied_to(first < count, leaf), inputs)
        if chunk == 1:
            where = jnp.unravel_index(first, shape)
            new = draw(first, inputs)
            _require_same_shapes(values, new, len(shape), 0)
            values = jax.tree.map(lambda old, new: _write(old, where, new), values, new)
            return waiting & (worlds != first), carry[1], values
        # Spare places repeat the first world, and write the same values again.
        picked = jnp.nonzero(waiting, size=chunk, fill_value=first)[0].astype(jnp.int32)
        where = jnp.unravel_index(picked, shape)
        new = jax.vmap(draw, (0, None))(picked, inputs)
        _require_same_shapes(values, new, len(shape), 1)
        values = jax.tree.map(lambda old, new: old.at[where].set(new), values, new)
        return waiting.at[picked].set(False), carry[1], values

    start = mask.ravel(), inputs, values
    return lax.while_loop(lambda carry: carry[0].any(), restart_some, start)[2]


def _tied_to(truth: Array, leaf: Array) -> Any:
    if not jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key):
        return leaf
    words = jnp.where(truth, jax.random.key_data(leaf), 0)
    return jax.random.wrap_key_data(words, impl=jax.random.key_impl(leaf))


def _read(leaf: Array, where: tuple[Array, ...]) -> Array:
    return leaf[tuple(index if leaf.shape[axis] > 1 else 0 for axis, index in enumerate(where))]


def _write(leaf: Array, where: tuple[Array, ...], value: Array) -> Array:
    corner = (*where, *[jnp.int32(0)] * value.ndim)
    block = jnp.expand_dims(value, range(len(where)))
    return lax.dynamic_update_slice(leaf, block, corner, allow_negative_indices=False)


def _require_same_shapes(old: Any, new: Any, old_axes: int, new_axes: int) -> None:
    for (path, kept), drawn in zip(
        jax.tree.leaves_with_path(old), jax.tree.leaves(new), strict=True
    ):
        if kept.shape[old_axes:] != drawn.shape[new_axes:]:
            raise ValueError(
                f"cannot reset: {jax.tree_util.keystr(path[1:])} has shape {kept.shape[old_axes:]} "
                f"but a draw from params gives {drawn.shape[new_axes:]}. Make the env with "
                'scenarios like those that it was started from, or use autoreset="off".'
            )
