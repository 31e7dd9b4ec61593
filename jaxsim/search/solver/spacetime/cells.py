"""Cells as single numbers, with the row in the high half, so that a path is one vector."""

from typing import Any

import numpy as np

from jaxsim.grid.actions import MOVES, NUM_ACTIONS

_HALF = 16
NOWHERE = 2**30  # far below the largest map


def from_positions(positions: Any) -> Any:
    """int32 [...], from `(row, col)` pairs [..., 2]. This serves for steps too."""
    return (positions[..., 0] << _HALF) + positions[..., 1]


def cell_row(cells: Any) -> Any:
    return cells >> _HALF


def cell_col(cells: Any) -> Any:
    return cells & ((1 << _HALF) - 1)


def to_positions(cells: Any) -> Any:
    """int32 [..., 2], on the host."""
    return np.stack([cell_row(cells), cell_col(cells)], axis=-1)


STEP_OF = from_positions(MOVES[:NUM_ACTIONS]).tolist()  # by action
