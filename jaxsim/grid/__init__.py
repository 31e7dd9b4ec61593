"""The rules of the grid as bare array functions. Each takes one world; `vmap` it for many."""

from jaxsim._kernels.random import random_integers
from jaxsim._kernels.restart import only_if
from jaxsim.grid._actions import MOVES
from jaxsim.grid._delays import delayed
from jaxsim.grid._directions import Directions
from jaxsim.grid._moves import Outcome, Terrain, occupancy, same_cell
from jaxsim.grid._neighbours import neighbours
from jaxsim.grid._planes import lookup, plane_windows, reachable, sum_near
from jaxsim.grid._turning import Drive, forward_moves, turned
from jaxsim.grid._windows import (
    WindowTable,
    agent_windows,
    filled_windows,
    goal_windows,
    neighbour_windows,
    stack_windows,
)

__all__ = [
    "MOVES",
    "Directions",
    "Drive",
    "Outcome",
    "Terrain",
    "WindowTable",
    "agent_windows",
    "delayed",
    "filled_windows",
    "forward_moves",
    "goal_windows",
    "lookup",
    "neighbour_windows",
    "neighbours",
    "occupancy",
    "only_if",
    "plane_windows",
    "random_integers",
    "reachable",
    "same_cell",
    "stack_windows",
    "sum_near",
    "turned",
]
