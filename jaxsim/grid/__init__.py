"""The rules of the grid as bare array functions. Each takes one world; `vmap` it for many."""

from jaxsim.grid._moves import MOVES, Outcome, action_mask, move, occupancy, same_cell
from jaxsim.grid._windows import WindowTable, agent_windows, goal_windows

__all__ = [
    "MOVES",
    "Outcome",
    "WindowTable",
    "action_mask",
    "agent_windows",
    "goal_windows",
    "move",
    "occupancy",
    "same_cell",
]
