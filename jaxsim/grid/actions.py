"""The names of the actions, and of the four directions that searches work in.

A direction is the number of a straight move less one: 0 up, 1 down, 2 left, 3 right. A set of
directions is an integer in which bit d stands for direction d.
"""

from typing import TypeVar

import numpy as np
from jax import Array

from jaxsim.bits.bitsets import has_bit

_Number = TypeVar("_Number", int, Array)

# Plain integers, which take the dtype of the array that they meet.
WAIT, UP, DOWN, LEFT, RIGHT, UP_LEFT, UP_RIGHT, DOWN_LEFT, DOWN_RIGHT = range(9)
NUM_DIRECTIONS = 4
NUM_ACTIONS = 5  # without the diagonals

MOVES = np.array(
    [(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1)], np.int32
)
"""The `(row, col)` step of each action, as a read-only int32 array `[9, 2]`.

The actions are 0 wait, 1 up, 2 down, 3 left, 4 right, 5 up-left, 6 up-right, 7 down-left and
8 down-right. `MOVES[:5]` leaves out the diagonals.
"""
MOVES.flags.writeable = False
STEPS = MOVES[UP : RIGHT + 1]  # int32 [4, 2], by direction


def direction_of(action: _Number) -> _Number:
    return action - UP


def opposite(direction: _Number) -> _Number:
    return direction ^ 1


def goes_in(directions: Array, actions: Array) -> Array:
    """bool: whether each action is a move in one of a set of `directions`. A wait never is."""
    return has_bit(directions << UP, actions)
