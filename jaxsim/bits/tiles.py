"""A bitmap cut into tiles of 16x16 cells, so that work can follow a front across a large map.

A tiled plane is flat, with 16 cells in the low half of each word. It holds column after column of
tiles, inside a border of empty tiles. So tile t is the 16 words from 16 t on.

A tile's window is the tile and `HALO` cells around it, which make 32 rows of one word. The windows
of several tiles lie end to end.
"""

import functools
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsim.xla.fences import stored
from jaxsim.xla.indexing import runs

SIDE, HALO = 16, 8
HALF_BITS, LOW_HALF = 16, 0xFFFF


class Tiling(NamedTuple):
    shape: tuple[int, ...]  # of the bitmap

    @property
    def per_column(self) -> int:
        return -(-self.shape[1] // SIDE) + 2

    @property
    def num_tiles(self) -> int:
        return (2 * self.shape[0] + 2) * self.per_column

    @property
    def around(self) -> np.ndarray:
        """int32 [9]: what to add to a tile's number for itself and its neighbours, by columns."""
        columns = [-self.per_column, 0, self.per_column]
        return np.add.outer(columns, [-1, 0, 1], dtype=np.int32).ravel()

    def tile_at(self, cell: Array) -> Array:
        return (cell[1] // SIDE + 1) * self.per_column + cell[0] // SIDE + 1

    def tiled(self, bitmap: Array) -> Array:
        halves = jnp.stack([bitmap & LOW_HALF, bitmap >> HALF_BITS], axis=1).reshape(
            -1, self.shape[1]
        )
        below = (self.per_column - 1) * SIDE - self.shape[1]
        return jnp.pad(halves, ((1, 1), (SIDE, below))).ravel()

    def bitmap(self, plane: Array) -> Array:
        halves = plane.reshape(-1, self.per_column * SIDE)[1:-1, SIDE : SIDE + self.shape[1]]
        return halves[::2] | halves[1::2] << HALF_BITS

    def surroundings(self, plane: Array, tiles: Array) -> Array:
        """[3, K, 32]: the rows of the windows of `tiles` [K], in the three columns they span."""
        starts = SIDE * (tiles + self.around[1::3, None]) - HALO
        return stored(runs(plane, starts.ravel(), 32)).reshape(3, -1, 32)


def windows(surroundings: Array) -> Array:
    """uint32 [32 K]: the windows end to end, from their `surroundings` [3, K, 32]."""
    left, middle, right = surroundings
    return stored((left >> HALO | middle << HALO | right << 32 - HALO).ravel())


def centres(windows: Array) -> Array:
    """uint32 [K, 16]: the tiles themselves."""
    return windows.reshape(-1, 32)[:, HALO:-HALO] >> HALO & LOW_HALF


def spread(windows: Array) -> Array:
    """As `bitmaps.spread`. What leaks from window to window needs over `HALO` steps to matter."""
    padded = jnp.pad(windows, 1)
    return windows | windows << 1 | windows >> 1 | padded[:-2] | padded[2:]


def add(plane: Array, tiles: Array, cells: Array) -> Array:
    """`plane`, with `cells` [K, 16] added to `tiles` [K]."""
    whole_runs = lax.ScatterDimensionNumbers((1,), (), (0,))
    starts = stored(SIDE * tiles)[:, None]
    return lax.scatter_add(plane, starts, stored(cells), whole_runs, mode="promise_in_bounds")


def near(cells: Array) -> Array:
    """bool [K, 9]: the tiles `around` that lie within `HALO` steps of any of `cells` [K, 16]."""
    return (cells[:, None] & _within_halo()).max(axis=2) > 0


@functools.cache
def _within_halo() -> np.ndarray:
    along = np.arange(SIDE)
    steps = np.stack([along + 1, 0 * along, SIDE - along])  # to the tile before, itself, after
    close = steps[:, None, None, :] + steps[None, :, :, None] <= HALO
    return np.asarray((close << along).sum(axis=-1), np.uint32).reshape(9, SIDE)
