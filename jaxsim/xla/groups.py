"""A function mapped over many items, as many at once as suit the platform."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxsim.runtime.devices import default_device, runs_on_cpu
from jaxsim.xla.platforms import by_platform_and_lanes

T = TypeVar("T")

# The working memory of a group: this share of an accelerator's, so that results have room too.
_SHARE = 8
_BYTES_IF_UNKNOWN = 2**36  # when lowering for a device that is not attached: about an H100's


def map_in_groups(
    function: Callable[[Any, Any], T], shared: Any, items: Any, item_bytes: int, on_cpu: int = 1
) -> T:
    """`function(shared, item)` for each item along the first axis of `items`, stacked.

    A CPU takes `on_cpu` items at once, which should fit its cache. An accelerator takes all that
    fit in memory, if each needs `item_bytes` while it is worked on.
    """

    def grouped(most: int, shared: Any, items: Any) -> T:
        return in_groups(most, function, shared, items)

    return with_group_size(grouped, shared, items, item_bytes=item_bytes, on_cpu=on_cpu)


def with_group_size(function: Callable[..., T], *args: Any, item_bytes: int, on_cpu: int) -> T:
    """`function(most, *args)`, for one that makes its own groups of at `most` so many items."""

    def on_accelerator(lanes: int, *args: Any) -> T:
        return function(max(_fitting(lanes * item_bytes), on_cpu), *args)

    cpu = functools.partial(function, on_cpu)
    return by_platform_and_lanes(*args, cpu=cpu, accelerator=on_accelerator)


def items_at_once(item_bytes: int, on_cpu: int) -> int:
    """The same size of a group, for a loop on the host that calls JAX's default device."""
    return on_cpu if runs_on_cpu() else max(_fitting(item_bytes), on_cpu)


def in_groups(most: int, function: Callable[[Any, Any], T], shared: Any, items: Any) -> T:
    """`map_in_groups`, with at `most` so many items in a group."""
    count = len(jax.tree.leaves(items)[0])
    num_groups = -(-count // most)
    together = jax.vmap(functools.partial(function, shared))
    if num_groups <= 1 < most:
        return together(items)
    size = -(-count // max(num_groups, 1))
    if most == 1:
        alone: T = lax.map(functools.partial(function, shared), items)
        return alone

    def one_group(number: Array, results: T) -> T:
        # The last group overlaps the one before it, so the results need no trimming or copy.
        first = jnp.minimum(number * size, count - size)
        new = traced(jax.tree.map(lambda x: lax.dynamic_slice_in_dim(x, first, size), items))
        write = functools.partial(lax.dynamic_update_slice_in_dim, start_index=first, axis=0)
        merged: T = jax.tree.map(write, results, new)
        return merged

    traced = jax.jit(together, inline=True)  # traced once, for its shapes and in the loop
    shapes = jax.eval_shape(traced, jax.tree.map(lambda leaf: leaf[:size], items))
    blank = jax.tree.map(lambda leaf: jnp.zeros((count, *leaf.shape[1:]), leaf.dtype), shapes)
    stacked: T = lax.fori_loop(0, num_groups, one_group, blank)
    return stacked


def _fitting(item_bytes: int) -> int:
    stats = default_device().memory_stats() or {}
    return max(int(stats.get("bytes_limit", _BYTES_IF_UNKNOWN)) // _SHARE // max(item_bytes, 1), 1)
