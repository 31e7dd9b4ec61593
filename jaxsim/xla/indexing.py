"""Indexing for indices that are known to be in range, in the forms that compile to fast code.

`vmap` would pair each index with its world's number, and it takes longer to build and check those
pairs than to use them. So lookups and scatters are a primitive that sees the whole batch, and lays
the worlds' tables end to end.
"""

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from jaxsim.inputs.values import INT32_MAX
from jaxsim.xla.fences import stored
from jaxsim.xla.platforms import is_partitioned

# Plain indexing wraps negative indices and masks those out of range, at a cost per element.
IN_BOUNDS: dict[str, Any] = {"mode": "promise_in_bounds", "wrap_negative_indices": False}
_MOST_TO_SELECT = 4


def take(table: Array, indices: Array) -> Array:
    """[...]: the entries of `table` [M] at int32 `indices` [...]."""
    return stored(_indexed.bind(stored(table), indices, how="get"))


def scatter(table: Array, how: str, indices: Array, values: Array) -> Array:
    """`table` [M] with `values` [...] merged in at `indices` [...], by "min", "max" or "add"."""
    values = stored(jnp.broadcast_to(values.astype(table.dtype), indices.shape))
    merged: Array = _indexed.bind(table, indices, values, how=how)
    return merged


def runs(line: Array | np.ndarray, starts: Array, length: int) -> Array:
    """[K, length]: the entries of `line` [M] from each of `starts` [K] on."""

    def one(start: Array) -> Array:
        return lax.dynamic_slice(line, (start,), (length,), allow_negative_indices=False)

    return jax.vmap(one)(stored(starts))


def extended(array: Array, before: int, after: int, value: Any = 0, axis: int = 0) -> Array:
    """`jnp.pad` along one axis. A CPU pads entry by entry, but it joins arrays in long copies."""
    if not before and not after:
        return stored(array)
    shapes = ((*array.shape[:axis], count, *array.shape[axis + 1 :]) for count in (before, after))
    first, last = (jnp.full(shape, value, array.dtype) for shape in shapes)
    # XLA would turn one constant and an array back into a pad.
    parts = [first, stored(array), last] if before and after else map(stored, (first, array, last))
    return stored(jnp.concatenate(list(parts), axis))


def bordered(plane: Array, margin: int, value: Any = 0) -> Array:
    """A `plane` [H, W], with `margin` cells of `value` all around it."""
    return stored(jnp.pad(plane, margin, constant_values=value))


def pick(table: Any, index: Array) -> Array:
    """[N]: `table[index[i], i]`, by selects, which vectorize."""
    picked: Array = table[0]
    for row in range(1, len(table)):
        picked = jnp.where(index == row, table[row], picked)
    return picked


def rows_and_cols(positions: Array) -> tuple[Array, Array]:
    """[...] each, of positions [..., 2]. Kernels that read every other number vectorize badly."""
    return stored(positions[..., 0]), stored(positions[..., 1])


def flat_cells(positions: Array, width: int) -> Array:
    """Row-major indices [...] of positions [..., 2]."""
    rows, cols = rows_and_cols(positions)
    return rows * width + cols


def _in_each_world(table: Array, indices: Array, *values: Array, how: str) -> Array:
    """Every array leads with the worlds, which are all axes of `table` but its last."""
    if table.ndim > 1:
        return jax.vmap(functools.partial(_in_each_world, how=how))(table, indices, *values)
    result: Array = getattr(jnp.asarray(table).at[indices], how)(*values, **IN_BOUNDS)
    return result


def _end_to_end(table: Array, indices: Array, *values: Array, how: str) -> Array:
    *worlds, length = table.shape
    firsts = length * jnp.arange(math.prod(worlds), dtype=jnp.int32).reshape(worlds)
    flat = stored(indices + jnp.expand_dims(firsts, range(len(worlds), indices.ndim)))
    result = _in_each_world(*(array.ravel() for array in (table, flat, *values)), how=how)
    return result.reshape(indices.shape if how == "get" else table.shape)


def _by_selects(table: Array, indices: Array, *values: Array, how: str) -> Array:
    """For a few agents that look each other up. Selects vectorize, and lookups do not."""
    if table.ndim > 1:
        return jax.vmap(functools.partial(_by_selects, how=how))(table, indices, *values)
    if how == "get":
        return jnp.broadcast_to(pick(table, indices), indices.shape)
    merge = {"min": jnp.minimum, "max": jnp.maximum, "add": jnp.add}[how]
    for index, value in zip(stored(indices), values[0], strict=True):
        table = jnp.where(jnp.arange(len(table)) == index, merge(table, value), table)
    return stored(table)


def _result_type(table: Any, indices: Any, *values: Any, how: str) -> Any:
    return indices.update(dtype=table.dtype, weak_type=False) if how == "get" else table


def _with_more_worlds(arrays: Any, axes: Any, *, how: str) -> tuple[Array, int]:
    if how == "get" and axes[0] is None:
        # A table that the new worlds share is not copied for them: they only add indices.
        axis = arrays[0].ndim - 1
        return _indexed.bind(arrays[0], jnp.moveaxis(arrays[1], axes[1], axis), how=how), axis
    size = next(a.shape[axis] for a, axis in zip(arrays, axes, strict=True) if axis is not None)
    leading = [batching.bdim_at_front(a, axis, size) for a, axis in zip(arrays, axes, strict=True)]
    return _indexed.bind(*leading, how=how), 0


def _with_tangents(arrays: Any, tangents: Any, *, how: str) -> Any:
    """The plain form has JAX's own derivatives."""
    tangents = [ad.instantiate_zeros(tangent) for tangent in tangents]
    return jax.jvp(functools.partial(_in_each_world, how=how), list(arrays), tangents)


def _lower(context: Any, *arrays: Any, how: str) -> Any:
    table, indices = context.avals_in[:2]
    # Worlds that XLA itself shards must stay an axis, or the devices would exchange their tables.
    # A symbolic shape has no int for a size.
    if is_partitioned(context) or not isinstance(table.size, int) or table.size > INT32_MAX:
        form = _in_each_world
    elif table.shape[-1] <= _MOST_TO_SELECT and indices.shape == table.shape:
        form = _by_selects
    else:
        form = _end_to_end
    function = functools.partial(form, how=how)
    return mlir.lower_fun(function, multiple_results=False)(context, *arrays)


_indexed = Primitive("indexed")
_indexed.def_impl(_in_each_world)
_indexed.def_abstract_eval(_result_type)
batching.primitive_batchers[_indexed] = _with_more_worlds
ad.primitive_jvps[_indexed] = _with_tangents
mlir.register_lowering(_indexed, _lower)
