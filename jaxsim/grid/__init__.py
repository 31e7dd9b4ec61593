"""The rules of the grid as bare array functions. Each takes one world; `vmap` it for many."""

from jaxsim.bits.random import random_integers
from jaxsim.grid.actions import MOVES
from jaxsim.grid.delays import delayed
from jaxsim.grid.directions import Directions
from jaxsim.grid.fighting import Blows, blows
from jaxsim.grid.firing import Beams, beams
from jaxsim.grid.layers import Layer
from jaxsim.grid.moves import Outcome, Terrain, same_cell
from jaxsim.grid.nearby import neighbours
from jaxsim.grid.planes import agent_at, count_near, lookup, occupancy, reachable, sum_near, sum_on
from jaxsim.grid.spawning import free_cells
from jaxsim.grid.turning import Drive, cells_ahead, forward_moves, relative_moves, turned
from jaxsim.grid.views import View
from jaxsim.grid.window_table import WindowTable
from jaxsim.grid.windows import (
    agent_windows,
    filled_windows,
    goal_windows,
    neighbour_windows,
    plane_windows,
    stack_windows,
)
from jaxsim.xla.restart import only_if

__all__ = [
    "MOVES",
    "Beams",
    "Blows",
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
    "blows",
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
