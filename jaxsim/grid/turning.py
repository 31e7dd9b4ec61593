"""Agents that face one way: turning, driving, strafing, and the cells ahead.

A heading is the number of the move that "forward" makes: 1 up, 2 down, 3 left, 4 right.
"""

import enum

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxsim.grid.actions import DOWN, LEFT, RIGHT, UP, WAIT, direction_of, opposite
from jaxsim.xla.fences import stored
from jaxsim.xla.indexing import rows_and_cols


class Drive(enum.IntEnum):
    """The actions of a robot that turns. Left and right are the robot's own."""

    WAIT = 0
    FORWARD = 1
    TURN_LEFT = 2
    TURN_RIGHT = 3


def turned(headings: Array, actions: Array) -> Array:
    """Apply quarter turns.

    Args:
        headings: Integers from 1 to 4, of any shape.
        actions: Integers that broadcast against them. Any but the two turns of `Drive` leaves the
            heading as it is.

    Returns:
        The headings after the actions.
    """
    facing = direction_of(headings)
    # Bit 1 of a direction is its axis. Leaving the horizontal one to the left also flips bit 0.
    left = facing ^ 2 ^ (facing >> 1)
    facing = jnp.where(actions == Drive.TURN_LEFT, left, facing)
    return jnp.where(actions == Drive.TURN_RIGHT, opposite(left), facing) + UP


def forward_moves(headings: Array, actions: Array) -> Array:
    """Find the moves that robots' actions make.

    Args:
        headings: Integers from 1 to 4, of any shape.
        actions: Integers that broadcast against them.

    Returns:
        Rows of `MOVES`: the heading where the action is `Drive.FORWARD`, and 0 elsewhere.
    """
    return jnp.where(actions == Drive.FORWARD, headings, WAIT)


def relative_moves(headings: Array, moves: ArrayLike) -> Array:
    """Find the moves of agents that step as they see it, and so can strafe.

    Args:
        headings: Integers from 1 to 4, of any shape.
        moves: Integers that broadcast against them: 1 ahead, 2 back, 3 to the agent's left and 4 to
            its right. Any other is a wait.

    Returns:
        Rows of `MOVES`.
    """
    moves = jnp.asarray(moves)
    way = direction_of(moves)
    axis = turned(headings, jnp.where(moves >= LEFT, Drive.TURN_LEFT, Drive.WAIT))
    return jnp.where((moves >= UP) & (moves <= RIGHT), (direction_of(axis) ^ way & 1) + UP, WAIT)


def forward_steps(headings: Array) -> tuple[Array, Array]:
    """How far down and how far right one step ahead goes, as int32."""
    down, right = (
        (headings == plus).astype(jnp.int32) - (headings == minus)
        for plus, minus in ((DOWN, UP), (RIGHT, LEFT))
    )
    return down, right


def cells_ahead(
    positions: Array, headings: Array, ahead: ArrayLike = 1, right: ArrayLike = 0
) -> Array:
    """Find the cells ahead of agents, or beside them.

    Args:
        positions: The agents' cells, int32 [N, 2].
        headings: Integers [N] from 1 to 4.
        ahead: How many cells ahead, or behind if negative. A list gives several cells for each.
        right: How many to the agent's right, or left if negative. It broadcasts against `ahead`.

    Returns:
        int32 [N, 2], or [N, K, 2] for lists of length K. The cells may be off the map.
    """
    ahead, right = jnp.broadcast_arrays(
        jnp.asarray(ahead, jnp.int32), jnp.asarray(right, jnp.int32)
    )
    rows, cols, down, across = (
        jnp.expand_dims(each, range(1, 1 + ahead.ndim))
        for each in (*rows_and_cols(jnp.asarray(positions)), *forward_steps(jnp.asarray(headings)))
    )
    cells = rows + ahead * down + right * across, cols + ahead * across - right * down
    return jnp.stack([*map(stored, cells)], axis=-1)
