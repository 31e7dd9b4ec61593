"""The rules of the grid as bare array functions. Each takes one world; `vmap` it for many."""

from jaxsim._kernels.random import random_integers
from jaxsim._kernels.restart import only_if
from jaxsim.grid._actions import MOVES
from jaxsim.grid._beams import Beams, beams
from jaxsim.grid._delays import delayed
from jaxsim.grid._directions import Directions
from jaxsim.grid._layers import Layer
from jaxsim.grid._moves import Outcome, Terrain, same_cell
from jaxsim.grid._neighbours import neighbours
from jaxsim.grid._planes import agent_at, count_near, lookup, occupancy, reachable, sum_near, sum_on
from jaxsim.grid._spawning import free_cells
from jaxsim.grid._turning import Drive, cells_ahead, forward_moves, relative_moves, turned
from jaxsim.grid._views import View
from jaxsim.grid._window_table import WindowTable
from jaxsim.grid._windows import (
    agent_windows,
    filled_windows,
    goal_windows,
    neighbour_windows,
    plane_windows,
    stack_windows,
)

__all__ = [
    "MOVES",
    "Beams",
    "Directions",
    "Drive",
    "Layer",
    "Outcome",
    "Terrain",
    "View",
    "WindowTable",
    "agent_at",
    "agent_windows",
    "beams",
    "cells_ahead",
    "count_near",
    "delayed",
    "filled_windows",
    "forward_moves",
    "free_cells",
    "goal_windows",
    "lookup",
    "neighbour_windows",
    "neighbours",
    "occupancy",
    "only_if",
    "plane_windows",
    "random_integers",
    "reachable",
    "relative_moves",
    "same_cell",
    "stack_windows",
    "sum_near",
    "sum_on",
    "turned",
]
