"""Redo only the worlds that ended, so that the cost follows their number and not the batch's."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.custom_batching import custom_vmap
from jax.experimental.xla_metadata import set_xla_metadata

from jaxsim.xla.indexing import IN_BOUNDS
from jaxsim.xla.platforms import by_platform

T = TypeVar("T")

# Lanes with nothing to write aim past the end, each at a place of its own.
_DROPPING: dict[str, Any] = {"mode": "drop", "unique_indices": True, "wrap_negative_indices": False}


def restart_where(mask: Array, fresh: Callable[[Any], T], inputs: Any, values: T) -> T:
    """`values`, with `fresh(inputs)` in the worlds where `mask` is set.

    Every leaf leads with the axes of `mask`. In `inputs` such an axis may have length 1, for a
    value that the worlds share. `fresh` sees one world, and must not close over traced values.
    """
    return _redo_where(mask, lambda _, inputs: fresh(inputs), inputs, values)


def only_if(condition: Array, function: Callable[..., T], value: T, *args: Any) -> T:
    """Do work that few worlds need in a step.

    Under `vmap`, `lax.cond` and `lax.while_loop` make every world pay for what one of them needs.
    With this, only the worlds whose condition holds pay. It cannot be differentiated.

    Args:
        condition: A scalar, which holds unless it is false or 0.
        function: `function(value, *args)` returns a new `value`, with the same shapes and dtypes.
            It must not close over traced values.
        value: A pytree of arrays.
        *args: Further pytrees of arrays.

    Returns:
        The result of `function` if the condition holds, and otherwise `value`.

    Raises:
        ValueError: The condition is no scalar, or `function` changes a shape or a dtype.
    """
    if jnp.ndim(condition):
        raise ValueError(f"the condition must be a scalar, got shape {jnp.shape(condition)}")

    def checked(value: T, args: Any) -> T:
        result = function(value, *args)
        given, found = (jax.tree.map(_type_of, tree) for tree in (value, result))
        if given != found:
            raise ValueError(f"the function must keep its types, but {given} became {found}")
        return result

    return _redo_where(jnp.asarray(condition, bool), checked, args, value)


def _type_of(leaf: Any) -> str:
    return f"{jax.typeof(leaf).dtype}{list(jax.typeof(leaf).shape)}"


def _redo_where(mask: Array, fresh: Callable[[T, Any], T], inputs: Any, values: T) -> T:
    """As `restart_where`, but `fresh` first gets the values that it replaces."""

    @custom_vmap
    def restart(mask: Array, inputs: Any, values: T) -> T:
        cpu, accelerator = (functools.partial(form, fresh) for form in (_one_by_one, _in_chunks))
        return by_platform(mask, inputs, values, cpu=cpu, accelerator=accelerator)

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
        return _redo_where(mask, fresh, inputs, values), jax.tree.map(lambda _: True, values)

    restarted: T = restart(mask, inputs, values)
    return restarted


def start_all(fresh: Callable[[Any], T], inputs: Any, count: int) -> T:
    """`fresh(inputs)` in all `count` worlds, in a program that will also restart some of them.

    A CPU takes the worlds one by one here too. That makes the same kernels as `restart_where` does,
    and XLA compiles equal kernels only once.
    """

    def of_world(inputs: Any, world: Array) -> T:
        return fresh(jax.tree.map(lambda leaf: _read(leaf, (world,)), inputs))

    def together(inputs: Any) -> T:
        return jax.vmap(of_world, (None, 0))(inputs, jnp.arange(count, dtype=jnp.int32))

    def in_turn(inputs: Any) -> T:
        shapes = jax.eval_shape(of_world, inputs, jnp.int32(0))
        blank: T = jax.tree.map(lambda leaf: jnp.zeros((count, *leaf.shape), leaf.dtype), shapes)
        return restart_where(jnp.ones(count, bool), fresh, inputs, blank)

    return by_platform(inputs, cpu=in_turn, accelerator=together)


def chunk_size(num_worlds: int) -> int:
    """How many worlds an accelerator redoes together. It would idle on just one."""
    return min(num_worlds, max(64, num_worlds // 64))


def _one_by_one(fresh: Callable[[T, Any], T], mask: Array, inputs: Any, values: T) -> T:
    """A CPU gains nothing from redoing worlds together."""
    worlds = jnp.arange(mask.size, dtype=jnp.int32)

    def next_after(last: Array | int) -> Array:
        return jnp.where(mask.ravel() & (worlds > last), worlds, mask.size).min()

    def restart_one(carry: tuple[Array, T]) -> tuple[Array, T]:
        world, values = carry
        where = jnp.unravel_index(world, mask.shape) if mask.ndim != 1 else (world,)
        new = _draw(fresh, (values, inputs), where)
        _require_same_shapes(values, new, mask.ndim)
        values = jax.tree.map(lambda old, new: _write(old, where, new), values, new)
        return next_after(world), values

    return _rarely(mask.size, restart_one, next_after(-1), values)


def _in_chunks(fresh: Callable[[T, Any], T], mask: Array, inputs: Any, values: T) -> T:
    if not mask.ndim:  # one world, outside any `vmap`
        return _one_by_one(fresh, mask, inputs, values)
    lanes = jnp.arange(chunk_size(mask.size), dtype=jnp.int32)
    places = jnp.cumsum(mask, dtype=jnp.int32)  # in the queue, from 1
    worlds, total = jnp.arange(mask.size, dtype=jnp.int32), places[-1]
    places = jnp.where(mask.ravel(), places - 1, mask.size + worlds)
    queue = jnp.zeros_like(worlds).at[places].set(worlds, **_DROPPING)

    def restart_some(carry: tuple[Array, T]) -> tuple[Array, T]:
        done, values = carry
        # Spare lanes repeat the last world, so that they prolong none of its loops.
        where = jnp.unravel_index(queue[jnp.minimum(done + lanes, total - 1)], mask.shape)
        new = jax.vmap(functools.partial(_draw, fresh, (values, inputs)))(where)
        # They must not write: under `vmap`, equal keys of some kinds draw different values.
        leading = jnp.where(done + lanes < total, where[0], len(mask) + lanes)
        values = jax.tree.map(
            lambda old, new: old.at[leading, *where[1:]].set(new, **_DROPPING), values, new
        )
        return done + len(lanes), values

    return _rarely(total, restart_some, jnp.int32(0), values)


def _rarely(
    end: Array | int, body: Callable[[tuple[Array, T]], tuple[Array, T]], first: Array, values: T
) -> T:
    """A loop that counts from `first` to `end`, and that in most steps makes no turn.

    XLA would move what is the same in every turn out of it, to run in every step. With one world,
    that is all of the work. The mark forbids this.
    """
    _, values = lax.while_loop(lambda carry: carry[0] < end, body, (first, values))
    marked: T = set_xla_metadata(values, _xla_disable_loop_instr_hoisting="true")
    return marked


def _draw(fresh: Callable[..., T], inputs: Any, where: tuple[Array, ...]) -> T:
    return fresh(*jax.tree.map(lambda leaf: _read(leaf, where), inputs))


def _read(leaf: Array, where: tuple[Array, ...]) -> Array:
    index = tuple(index if leaf.shape[axis] > 1 else 0 for axis, index in enumerate(where))
    return leaf.at[index].get(**IN_BOUNDS)


def _write(leaf: Array, where: tuple[Array, ...], value: Array) -> Array:
    corner = (*where, *[jnp.int32(0)] * value.ndim)
    block = jnp.expand_dims(value, range(len(where)))
    return lax.dynamic_update_slice(leaf, block, corner, allow_negative_indices=False)


def _require_same_shapes(old: Any, new: Any, old_axes: int) -> None:
    for (path, kept), drawn in zip(
        jax.tree.leaves_with_path(old), jax.tree.leaves(new), strict=True
    ):
        if kept.shape[old_axes:] != drawn.shape:
            raise ValueError(
                f"cannot reset: {jax.tree_util.keystr(path[1:])} has shape {kept.shape[old_axes:]} "
                f"but a draw from params gives {drawn.shape}. Make the env with "
                'scenarios like those that it was started from, or use autoreset="off".'
            )
