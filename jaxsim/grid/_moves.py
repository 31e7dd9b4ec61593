"""One simultaneous move of all agents: the boundary, then walls, then each other."""

import enum

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxsim._inputs import require_choice
from jaxsim.grid._collisions import COLLISION_RULES, resolve_collisions
from jaxsim.grid._indexing import IN_BOUNDS, flat_cells, read_cells
from jaxsim.grid._random import Stream, distinct_ranks, seed_of

# The (row, col) step of each action: wait, up, down, left, right, then the diagonals.
MOVES = np.array(
    [(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1)], np.int32
)
MOVES.flags.writeable = False


class Outcome(enum.IntEnum):
    """What became of an action. Where two apply, the later one is reported."""

    WAITED = 0
    MOVED = 1
    BOUNDARY = 2
    WALL = 3
    AGENT = 4
    INVALID = 5


def same_cell(a: Array, b: Array) -> Array:
    """bool [...]: where cells [..., 2] are equal. Unlike `.all(-1)`, this needs no extra pass."""
    return (a[..., 0] == b[..., 0]) & (a[..., 1] == b[..., 1])


def clip_to_boundary(wanted: Array, low: ArrayLike, high: ArrayLike) -> tuple[Array, Array]:
    """`wanted` [..., 2] with each axis clipped on its own, and who crossed a side [...]."""
    clipped = jnp.clip(wanted, low, high)
    return clipped, ~same_cell(clipped, wanted)


def move(
    positions: Array,
    steps: Array,
    walls: Array,
    *,
    size: Array | None = None,
    present: Array | None = None,
    collisions: str = "follow",
    key: Array | None = None,
) -> tuple[Array, Array]:
    """Move agents at `positions` [N, 2] by `steps` [N, 2] among `walls` [H, W].

    `size` [2] is the boundary of a padded map. Agents that are not `present` [N] neither move nor
    block. With a `key`, a random order replaces the index in contests.
    Returns the positions [N, 2] and each `Outcome` as int8 [N].
    """
    require_choice("collisions", collisions, COLLISION_RULES)
    num_agents, width = len(positions), walls.shape[1]
    present = jnp.ones(num_agents, bool) if present is None else present
    if key is None:
        ranks = jnp.arange(num_agents, dtype=jnp.int32)
    else:
        ranks = distinct_ranks(seed_of(key, Stream.TIE_BREAK), num_agents)

    wanted, crossed = clip_to_boundary(positions + steps, 0, _last_cell(walls, size))
    walled = read_cells(walls, wanted)
    cells = flat_cells(positions, width)
    targets = jnp.where(walled, cells, flat_cells(wanted, width))
    moved = resolve_collisions(collisions, cells, targets, present, ranks, walls.size)

    outcome = moved.astype(jnp.int8)
    stopped = (targets != cells) & ~moved
    for happened, code in (
        (crossed, Outcome.BOUNDARY),
        (walled, Outcome.WALL),
        (stopped, Outcome.AGENT),
        (~present, Outcome.WAITED),
    ):
        outcome = jnp.where(happened, jnp.int8(code), outcome)
    return jnp.where(moved[:, None], wanted, positions), outcome


def action_mask(
    positions: Array, moves: ArrayLike, walls: Array, *, size: Array | None = None
) -> Array:
    """bool [N, A]: waiting, and those of `moves` [A, 2] that no wall or boundary stops dead."""
    steps = jnp.asarray(moves)
    last = _last_cell(walls, size)
    rows, cols = positions[:, :1], positions[:, 1:]
    to_rows = jnp.clip(rows + steps[:, 0], 0, last[0])
    to_cols = jnp.clip(cols + steps[:, 1], 0, last[1])
    free = ~walls.ravel().at[to_rows * walls.shape[1] + to_cols].get(**IN_BOUNDS)
    return (free & ((to_rows != rows) | (to_cols != cols))) | ~steps.any(axis=1)


def occupancy(positions: Array, present: Array, shape: tuple[int, ...]) -> Array:
    """bool [H, W]: the cells among `positions` [N, 2] that are `present` [N]."""
    cells = flat_cells(positions, shape[1])
    return jnp.zeros(shape[0] * shape[1], bool).at[cells].max(present, **IN_BOUNDS).reshape(shape)


def _last_cell(walls: Array, size: Array | None) -> Array:
    return (jnp.array(walls.shape, jnp.int32) if size is None else size) - 1
