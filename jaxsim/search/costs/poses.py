"""Where an agent is and which way it faces, as one int32, and how actions change that.

From its highest field to its lowest, a pose holds the row, the column and a layer. The layer is
the direction that a robot faces, or 0 for an agent that steps freely.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxsim.grid import Drive, forward_moves, turned
from jaxsim.grid.actions import MOVES, NUM_ACTIONS, UP

_LAYER_BITS, _ROW_SHIFT = 2, 16
_LAYER_MASK = (1 << _LAYER_BITS) - 1


def pack(rows: Any, cols: Any, layers: Any = 0) -> Any:
    """This packs steps too."""
    return (rows << _ROW_SHIFT) + (cols << _LAYER_BITS) + layers


def row_of(poses: Array) -> Array:
    return poses >> _ROW_SHIFT


def col_of(poses: Array) -> Array:
    return (poses & ((1 << _ROW_SHIFT) - 1)) >> _LAYER_BITS


def layer_of(poses: Array) -> Array:
    return poses & _LAYER_MASK


def cell_of(poses: Array) -> Array:
    """The pose with its layer cleared."""
    return poses & ~_LAYER_MASK


_STEP_OF = [pack(down, right) for down, right in MOVES[:NUM_ACTIONS].tolist()]


def step_of(moves: Array) -> Array:
    """What each of the standard `moves` adds to a pose."""
    return sum((jnp.where(moves == move, step, 0) for move, step in enumerate(_STEP_OF)), 0 * moves)


def move_between(poses: Array, following: Array) -> Array:
    """The standard move that leads from each pose to the next. A turn makes the move `WAIT`."""
    step = cell_of(following) - cell_of(poses)
    return sum((jnp.where(step == own, move, 0) for move, own in enumerate(_STEP_OF)), 0 * step)


class Choices(NamedTuple):
    """By action: those of `Drive` for robots that turn, and otherwise the standard ones."""

    moves: Array  # int32 [A, ...]: the standard move that an action makes
    poses: Array  # int32 [A, ...]: where it leads. That may be off the map, if the move is shut.


def choices(poses: Array, turns: bool) -> Choices:
    shape = len(Drive) if turns else NUM_ACTIONS, *poses.shape
    actions = lax.broadcasted_iota(jnp.int32, shape, 0)
    if not turns:
        return Choices(actions, poses + step_of(actions))
    headings = layer_of(poses) + UP
    moves = forward_moves(headings, actions)
    return Choices(moves, cell_of(poses) + step_of(moves) + turned(headings, actions) - UP)


def action_between(poses: Array, following: Array, turns: bool) -> Array:
    """int32: the action that leads from each pose to the next."""
    return (choices(poses, turns).poses == following).argmax(axis=0).astype(jnp.int32)


def at(planes: Array, first: Array | int, poses: Array) -> Array:
    """`planes[first, row, col]` at each pose. A cell off the map gives some entry."""
    entries = planes.at[first, row_of(poses), col_of(poses)]
    return entries.get(mode="clip", wrap_negative_indices=False)
