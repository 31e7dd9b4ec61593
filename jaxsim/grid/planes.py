"""Between agents and planes. No question here is answered pair by pair."""

import functools
import math

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxsim.bits import bitmaps
from jaxsim.grid.boards import BLANK, Board, with_board
from jaxsim.inputs.limits import MAX_VIEW_RADIUS
from jaxsim.inputs.values import as_count
from jaxsim.xla.fences import stage, stored
from jaxsim.xla.indexing import extended, flat_cells, rows_and_cols, scatter, take

_NOBODY = BLANK["min"]


def on_map(rows: Array, cols: Array, size: tuple[int, ...]) -> Array:
    return (rows >= 0) & (rows < size[0]) & (cols >= 0) & (cols < size[1])


def _flat_or_first(cells: Array, size: tuple[int, ...]) -> tuple[Array, Array]:
    """The flat indices of `cells` [..., 2], with 0 for those off the map, and which are on it."""
    cells = jnp.asarray(cells, jnp.int32)
    if cells.shape[-1:] != (2,) or len(size) != 2:
        raise ValueError(f"expected cells [..., 2] on a map [H, W], got {cells.shape} on {size}")
    rows, cols = rows_and_cols(cells)
    inside = on_map(rows, cols, size)
    return jnp.where(inside, rows * size[1] + cols, 0), inside


def lookup(plane: Array, positions: Array, outside: ArrayLike = 0) -> Array:
    """Read a plane at cells.

    Args:
        plane: [H, W], of any dtype.
        positions: Cells, int32 [..., 2].
        outside: What a cell off the plane reads as.

    Returns:
        The values [...], of the plane's dtype.
    """
    plane = jnp.asarray(plane)
    cells, inside = _flat_or_first(positions, plane.shape)
    return jnp.where(inside, take(plane.ravel(), cells), jnp.asarray(outside).astype(plane.dtype))


def occupancy(positions: Array, values: Array, size: tuple[int, int]) -> Array:
    """Put agents' values on a plane.

    Args:
        positions: Cells, int32 [..., 2]. Those off the map are left out.
        values: Bools or non-negative numbers [...].
        size: The map's `(height, width)`.

    Returns:
        [H, W] of the dtype of `values`: the highest value on each cell, and 0 elsewhere.
    """
    return _merged("max", positions, jnp.asarray(values), size)


def sum_on(positions: Array, values: Array, size: tuple[int, int]) -> Array:
    """Add up agents' values on a plane. Given `present`, it counts the agents on each cell.

    Args:
        positions: Cells, int32 [..., 2]. Those off the map are left out.
        values: Bools or numbers [...].
        size: The map's `(height, width)`.

    Returns:
        The sum on each cell [H, W], as int32 unless the values are floats.
    """
    return _merged("add", positions, _summable(values), size)


def _summable(values: Array) -> Array:
    values = jnp.asarray(values)
    is_narrow = values.dtype.itemsize < 4 and not jnp.issubdtype(values.dtype, jnp.floating)
    return values.astype(jnp.int32) if is_narrow else values


def _merged(how: str, positions: Array, values: Array, size: tuple[int, int]) -> Array:
    cells, inside = _flat_or_first(positions, size)
    values = jnp.where(inside, values, jnp.zeros((), values.dtype))
    plane = jnp.zeros(size[0] * size[1], values.dtype)
    return scatter(plane, how, cells.ravel(), values.ravel()).reshape(size)


def agent_at(positions: Array, present: Array, cells: Array, size: tuple[int, int]) -> Array:
    """Find who stands on some cells.

    Args:
        positions: The agents' cells, int32 [N, 2].
        present: bool [N]. The other agents are not found.
        cells: The cells to look at, int32 [..., 2]. Nobody stands off the map.
        size: The map's `(height, width)`.

    Returns:
        int32 [...]: the lowest index of an agent on each cell, or -1.
    """
    if not len(positions):
        return jnp.full(jnp.shape(cells)[:-1], -1, jnp.int32)
    (held, holds), (asked, inside) = (_flat_or_first(each, size) for each in (positions, cells))
    shape = {"num_cells": size[0] * size[1], "num_agents": len(held)}
    holds &= jnp.asarray(present, bool)
    found = with_board(holders, "min", held, asked.ravel(), holds, **shape)
    found = found.reshape(asked.shape)
    return jnp.where(inside & (found != _NOBODY), found, -1)


def holders(board: Board, cells: Array, asked: Array, present: Array) -> Array:
    """int32 [K]: the first agent on each of the flat cells `asked` [K], or the board's blank."""
    agents = jnp.arange(len(cells), dtype=jnp.int32)
    return board.put(cells, jnp.where(present, agents, _NOBODY)).at(asked)


def sum_near(positions: Array, values: Array, size: tuple[int, int], moves: ArrayLike) -> Array:
    """Sum a value over each agent's neighbours.

    Args:
        positions: The agents' cells, int32 [N, 2].
        values: Numbers [N]. Bools are counted.
        size: The map's `(height, width)`.
        moves: Constant steps [S, 2]. With (0, 0) among them, an agent's own value is in its sum.

    Returns:
        [N]: for each agent, the sum of the values of all agents that are one of `moves` away.
    """
    moves, values = np.asarray(moves), values.astype(jnp.int32) if values.dtype == bool else values
    # A margin around the map keeps every move on the board, and off the next row.
    reach = int(abs(moves).max())
    width = size[1] + 2 * reach
    cells = stored(flat_cells(positions + reach, width))
    board = jnp.zeros((size[0] + 2 * reach) * width, values.dtype)
    board = scatter(board, "add", cells, values)
    offsets = (moves[:, :1] * width + moves[:, 1:]).astype(np.int32)
    first, *others = take(board, cells + offsets)
    total: Array = sum(others, first)
    return total


def count_near(marked: Array, radius: int, round: bool = False) -> Array:
    """Count, for each cell, the marked cells around it.

    Args:
        marked: bool [H, W].
        radius: How many rows and columns away a cell may be.
        round: Whether to count only the cells whose straight-line distance is at most `radius`.

    Returns:
        int32 [H, W]. A cell does not count itself.
    """
    radius = as_count("radius", radius, 0, MAX_VIEW_RADIUS)
    if marked.dtype != bool or marked.ndim != 2:
        raise ValueError(f"marked must be bool [H, W], got {marked.dtype}{list(marked.shape)}")
    height, width = marked.shape
    down, right = min(radius, height - 1), min(radius, width - 1)
    # Flat and narrow, each sum is one long loop. A margin keeps the rows apart.
    pitch, narrow = width + right, np.min_scalar_type((2 * down + 1) * (2 * right + 1))
    margin = down * pitch + right
    cells = extended(marked.astype(narrow), 0, right, axis=1).ravel()
    cells = stage(extended(cells, margin, margin))
    length = len(cells) - 2 * right
    halves = {
        row: min(math.isqrt(radius**2 - row**2), right) if round else right
        for row in range(-down, down + 1)
    }
    runs, run = {}, cells[right:][:length]  # by their half widths, the sums along a row
    for half in range(right + 1):
        if half:
            run = run + cells[right - half :][:length] + cells[right + half :][:length]
        if half in halves.values():
            run = runs[half] = stage(run)
    rows = (runs[half][(down + row) * pitch :][: height * pitch] for row, half in halves.items())
    total = functools.reduce(jnp.add, rows) - cells[margin:][: height * pitch]
    return stored(stored(total).reshape(height, pitch)[:, :width]).astype(jnp.int32)


def reachable(walls: Array, sources: Array) -> Array:
    """Search a map for the cells that can be walked to by straight moves.

    Args:
        walls: bool [H, W].
        sources: bool [H, W], the cells to start from.

    Returns:
        bool [H, W], which includes the sources that are not walls.
    """
    free = bitmaps.pack(~walls)
    return bitmaps.unpack(bitmaps.flood(bitmaps.pack(sources) & free, free), walls.shape[1])
