"""Where the agents' paths are at each time, as uint32 [T + 1, 3, W / 32, H].

For each time there are three bitmaps: the cells that are held, those whose agent is about to leave
sideways, and those whose agent is about to leave down or to the right. The last two tell which move
into a cell would be a swap. A wait reads as "up", which does no harm, as its cell stays held.
"""

from typing import cast

import jax.numpy as jnp
from jax import Array, lax

from jaxsim.bits.bitsets import bit_of, has_bit, word_of
from jaxsim.grid.actions import DOWN, LEFT, RIGHT, UP
from jaxsim.search.solver.spacetime.cells import cell_col, cell_row
from jaxsim.xla.indexing import IN_BOUNDS
from jaxsim.xla.platforms import by_platform
from jaxsim.xla.scalars import block, entry, put

HELD, SIDEWAYS, ONWARD = range(3)
NUM_PLANES = 3


def reserve_all(free: Array, paths: Array, num_agents: Array) -> Array:
    """The reservations of the first `num_agents` of `paths` [T + 1, N], on the bitmap `free`."""
    planes = jnp.zeros((len(paths), NUM_PLANES, *free.shape), jnp.uint32)
    return by_platform(
        planes, paths, num_agents, cpu=_reserve_in_turn, accelerator=_reserve_at_once
    )


def _reserve_in_turn(planes: Array, paths: Array, num_agents: Array) -> Array:
    """A time step at a time, whose planes then stay in the cache."""

    def one_step(time: Array, planes: Array) -> Array:
        def one_agent(agent: Array, planes: Array) -> Array:
            return _flip(planes, time, entry(paths, time, agent), entry(paths, time + 1, agent))

        return cast("Array", lax.fori_loop(0, num_agents, one_agent, planes))

    return cast("Array", lax.fori_loop(jnp.int32(0), jnp.int32(len(paths)), one_step, planes))


def _reserve_at_once(planes: Array, paths: Array, num_agents: Array) -> Array:
    """No two agents share a bit, so the sum of their marks is their union."""
    marks = _marks(paths, jnp.concatenate([paths[1:], paths[-1:]]))
    marks = jnp.where(jnp.arange(paths.shape[1])[:, None] < num_agents, marks, 0)
    times = jnp.arange(len(paths))[:, None]
    return planes.at[times, :, word_of(cell_col(paths)), cell_row(paths)].add(marks, mode="drop")


def toggle(planes: Array, path: Array, count: Array) -> Array:
    """Enter the first `count` cells of `path` [T + 1], or take them out if they were entered."""
    return by_platform(planes, path, count, cpu=_toggle_in_turn, accelerator=_toggle_at_once)


def as_bit(flags: Array, cells: Array) -> Array:
    """uint32: `flags`, each in the place that its cell has in a word."""
    return jnp.left_shift(flags.astype(jnp.uint32), bit_of(cells).astype(jnp.uint32))


def _marks(cell: Array, following: Array) -> Array:
    """uint32 [..., 3]: the bit that an agent sets in each plane as it goes from `cell` [...] on."""
    plane = jnp.arange(NUM_PLANES)
    sideways, onward = cell_col(following) != cell_col(cell), following > cell
    is_set = (plane == HELD) | jnp.where(plane == SIDEWAYS, sideways[..., None], onward[..., None])
    return as_bit(is_set, cell[..., None])


def _flip(planes: Array, time: Array, cell: Array, following: Array) -> Array:
    corner = time, 0, word_of(cell_col(cell)), cell_row(cell)
    marks = _marks(cell, following)[:, None, None]
    return put(planes, corner, block(planes, corner, (1, NUM_PLANES, 1, 1)) ^ marks)


def _toggle_in_turn(planes: Array, path: Array, count: Array) -> Array:
    def one_step(time: Array, planes: Array) -> Array:
        return _flip(planes, time, entry(path, time), entry(path, time + 1))

    return cast("Array", lax.fori_loop(jnp.int32(0), count, one_step, planes))


def _toggle_at_once(planes: Array, path: Array, count: Array) -> Array:
    times = jnp.arange(len(path))
    marks = jnp.where(times[:, None] < count, _marks(path, jnp.append(path[1:], path[-1])), 0)
    words = planes.at[times, :, word_of(cell_col(path)), cell_row(path)]
    return words.set(words.get(**IN_BOUNDS) ^ marks, unique_indices=True, **IN_BOUNDS)


def word_at(planes: Array, time: Array, plane: int, cell: Array) -> Array:
    return entry(planes, time, plane, word_of(cell_col(cell)), cell_row(cell))


def is_held(planes: Array, time: Array, cell: Array) -> Array:
    return has_bit(word_at(planes, time, HELD, cell), bit_of(cell).astype(jnp.uint32))


def swaps(held: Array, sideways: Array, onward: Array) -> dict[int, Array]:
    """By action: the cells into which that move would swap with the agent that leaves them."""
    return {
        UP: ~sideways & onward,
        DOWN: held & ~sideways & ~onward,
        LEFT: sideways & onward,
        RIGHT: sideways & ~onward,
    }
