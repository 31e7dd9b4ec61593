"""Checkpoints of version 1 hold derived tables, and later ones hold the tables' sources.

This file spells out the layouts that the tables had then, and shares no code with today's tables.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsim.formats.table_sources import (
    DirectionsSource,
    GoalSource,
    Source,
    TerrainSource,
    WindowSource,
)

Arrays = dict[str, NDArray[Any]]


def source_arrays(stored: Arrays, name: str, like: Source) -> Arrays:
    """The arrays of the source `like`, from those of the table that was stored under `name`.

    Empty if the table is missing or does not fit `like`, which the caller then reports.
    """
    fields, decode = _LAYOUTS[type(like)]
    prefix = f"{name}." if name else ""
    try:
        sources = [
            decode(like, *(stored[prefix + field][index] for field in fields))
            for index in np.ndindex(like.batch_shape)
        ]
        arrays = {field: np.stack([each[field] for each in sources]) for field in sources[0]}
        shaped = {
            f: array.reshape(*like.batch_shape, *array.shape[1:]) for f, array in arrays.items()
        }
    except (KeyError, IndexError, ValueError):
        return {}
    renamed = {new: stored[prefix + old] for old, new in _RENAMED.items() if prefix + old in stored}
    return {prefix + field: array for field, array in (shaped | renamed).items()}


def _terrain(like: TerrainSource, size: NDArray[Any], open_moves: NDArray[Any]) -> Arrays:
    """Bit a of `open_moves` [H, W] is set where move a, clipped to `size`, meets no obstacle."""
    obstacles = np.ones(open_moves.shape, bool)
    obstacles[: size[0], : size[1]] = False
    rows, cols = np.indices(size.tolist())
    for action, (down, right) in enumerate(like.moves):
        aimed = np.clip(rows + down, 0, size[0] - 1), np.clip(cols + right, 0, size[1] - 1)
        obstacles[aimed] = open_moves[rows, cols] >> action & 1 == 0
    return {"obstacles": obstacles}


def _window(like: WindowSource, table: NDArray[Any]) -> Arrays:
    """`table` is flat, with a group of bytes for each 8 columns, and a bit for each of the 8.

    A cell's window is a run of bytes of its group, in whose middle is the cell itself.
    """
    (height, width), side = like.plane.shape[-2:], 2 * like.radius + 1
    group_size = (height + 2 * like.radius + -(-7 // side)) * side
    groups = table.reshape(-(-width // 8), group_size)
    rows, cols = np.indices((height, width))
    middles = groups[cols // 8, rows * side + cols % 8 + side**2 // 2]
    outside = (table[0] & 1 == 1) & (like.radius > 0)
    return {"plane": middles >> cols % 8 & 1 == 1, "outside": outside}


def _directions(like: DirectionsSource, free: NDArray[Any]) -> Arrays:
    """`free` is uint32 [W / 32, H], where column c is bit c % 32 of word c // 32."""
    cols = np.arange(32 * len(free))
    return {"walls": free.T[:, cols // 32] >> cols % 32 & 1 == 0}


def _goals(
    like: GoalSource, cells: NDArray[Any], first: NDArray[Any], size: NDArray[Any]
) -> Arrays:
    """Agent i draws from the flat cells `cells[first[i] : first[i] + size[i]]`."""
    walls = np.ones(len(cells), bool)
    for start, length in set(zip(first, size, strict=True)):
        walls[cells[start : start + length]] = False
    starts = np.where(size > 0, cells.take(first, mode="clip"), walls.argmax())
    shape = like.walls.shape[-2:]
    positions = np.stack(np.unravel_index(starts, shape), axis=-1).astype(np.int32)
    return {"walls": walls.reshape(shape), "starts": positions}


class _Layout(NamedTuple):
    fields: tuple[str, ...]
    decode: Callable[..., Arrays]


_LAYOUTS: dict[type[Source], _Layout] = {
    TerrainSource: _Layout(("size", "_open"), _terrain),
    WindowSource: _Layout(("_table",), _window),
    DirectionsSource: _Layout(("_free",), _directions),
    GoalSource: _Layout(("_cells", "_first", "_size"), _goals),
}
_RENAMED = {"_goals": "goals", "_lists": "goal_lists", "_offsets": "goal_offsets"}
