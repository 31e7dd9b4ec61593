"""Planes packed 32 cells to a word, so that a wavefront advances 32 cells in one operation."""

import dataclasses
import functools
from collections.abc import Callable

import jax.numpy as jnp
from jax import Array, lax

from jaxsim.bits.bitsets import bit_of, highest_bit, word_of
from jaxsim.xla.fences import stage, stored
from jaxsim.xla.indexing import extended
from jaxsim.xla.loops import Pace, settle
from jaxsim.xla.platforms import by_platform

_WAVES = 8  # in one `advance` on a CPU, where a test for the end costs more than a wave does
_FOLDS = 8
_ROWS = 8  # how far up and down one pass fills, on an accelerator


def pack(plane: Array) -> Array:
    """bool [H, W] as uint32 [ceil(W / 32), H]. Column c is bit c % 32 of word c // 32."""
    height, width = plane.shape
    return pack_flat(extended(plane, 0, -width % 32, axis=1).ravel()).reshape(height, -1).T


def pack_flat(cells: Array) -> Array:
    """bool [32 K] as uint32 [K]."""
    fours = lax.bitcast_convert_type(stored(cells.astype(jnp.uint8)).reshape(-1, 4), jnp.uint32)
    # The product gathers the four bytes' lowest bits in its highest four.
    nibbles = (stored(fours) * jnp.uint32(0x10204080) >> 28).reshape(-1, 8)
    return stored((nibbles << jnp.arange(0, 32, 4, dtype=jnp.uint32)).sum(axis=1, dtype=jnp.uint32))


def unpack(words: Array, width: int) -> Array:
    """The inverse of `pack`."""
    cells = (words.T[:, :, None] >> jnp.arange(32, dtype=jnp.uint32)) & 1
    return cells.reshape(words.shape[1], -1)[:, :width] == 1


def only(cell: Array, shape: tuple[int, ...]) -> Array:
    """The bitmap of a `shape` that holds just one `cell` [2]."""
    words, rows = jnp.indices(shape, jnp.int32, sparse=True)
    bit = jnp.uint32(1) << bit_of(cell[1]).astype(jnp.uint32)
    return jnp.where((words == word_of(cell[1])) & (rows == cell[0]), bit, 0)


def last_up_to(words: Array, row: int, col: int) -> Array:
    """int32 [2]: the last cell of a bitmap in reading order up to the given one, or else (0, 0)."""
    numbers, rows = jnp.indices(words.shape, jnp.int32, sparse=True)
    kept = jnp.where(rows < row, 32, jnp.where(rows == row, col + 1 - 32 * numbers, 0)).clip(0, 32)
    words &= ~(jnp.uint32(2**32 - 1) << kept.astype(jnp.uint32))
    cells = (rows * len(words) + numbers) * 32 + highest_bit(words).astype(jnp.int32)
    return jnp.stack(jnp.divmod(jnp.where(words > 0, cells, 0).max(), 32 * len(words)))


def count(words: Array) -> Array:
    return lax.population_count(words).astype(jnp.int32).sum(dtype=jnp.int32)


def neighbours(words: Array) -> list[Array]:
    """For each cell, the cell above it, below it, to its left and to its right."""
    padded = jnp.pad(words, 1)
    left, right = words << 1 | padded[:-2, 1:-1] >> 31, words >> 1 | padded[2:, 1:-1] << 31
    return [padded[1:-1, :-2], padded[1:-1, 2:], left, right]


def spread(words: Array) -> Array:
    """The cells of `words` and their four neighbours."""
    above, below, left, right = neighbours(words)
    return words | above | below | left | right


@dataclasses.dataclass(frozen=True)
class Line:
    """Bitmaps of a `shape`, laid out flat with zeros around each column of words.

    There every neighbour is a fixed number of words away, so a wave is one loop with no edges.
    """

    shape: tuple[int, ...]

    @property
    def _pitch(self) -> int:
        return self.shape[1] + (self.shape[0] > 1)

    @property
    def _length(self) -> int:
        return self.shape[0] * self._pitch

    @property
    def _margins(self) -> tuple[int, int]:
        margin = self._pitch if self.shape[0] > 1 else 1
        return margin, margin + -(self._length + 2 * margin) % _FOLDS

    def of(self, words: Array) -> Array:
        columns = extended(words, 0, self._pitch - self.shape[1], axis=1)
        return extended(columns.ravel(), *self._margins)

    def bitmap(self, line: Array) -> Array:
        return self._shifted(line, 0).reshape(-1, self._pitch)[:, : self.shape[1]]

    def wave(
        self, line: Array, free: Array, then: Callable[[Array, Array], Array] | None = None
    ) -> Array:
        """The `free` cells of `spread`. `then(reached, free)` may go further within each word."""
        at, free = functools.partial(self._shifted, line), self._shifted(free, 0)
        reached = at(0) | at(-1) | at(1) | at(0) << 1 | at(0) >> 1
        if self.shape[0] > 1:
            reached |= at(-self._pitch) >> 31 | at(self._pitch) << 31
        reached = reached & free if then is None else then(reached & free, free)
        before, after = (jnp.zeros(margin, line.dtype) for margin in self._margins)
        return stage(jnp.concatenate([before, reached, after]))

    @staticmethod
    def holds_any(line: Array) -> Array:
        """Folded first, since a CPU reduces a long line word by word."""
        return stored(functools.reduce(jnp.bitwise_or, jnp.split(line, _FOLDS))).max() > 0

    def _shifted(self, line: Array, by: int) -> Array:
        return line[self._margins[0] + by :][: self._length]


def flood(reached: Array, free: Array) -> Array:
    """The `free` cells that are connected to those `reached`."""

    def one_round(reached: Array) -> tuple[Array, Array]:
        reached = advance(reached, free)
        return reached, count(spread(reached) & free & ~reached) > 0

    return settle(one_round, reached, flood_pace(free))


def advance(reached: Array, free: Array) -> Array:
    """A part of `flood`: at least one step further. How much further depends on the platform."""
    return by_platform(reached, free, cpu=_in_waves, accelerator=_along_lines)


def flood_pace(free: Array) -> Pace:
    """On 32x32 with 30% walls, 10 rounds of `advance` nearly always flood each of 64 maps."""
    return Pace(ahead=min(2 + max(free.shape[1], 32 * free.shape[0] - 31) // 4, 10), per_test=4)


def _in_waves(reached: Array, free: Array) -> Array:
    line = Line(free.shape)
    ways, waves = line.of(free), _WAVES * (1 + max(free.shape[1], 32 * len(free)) // 128)

    def one_wave(_: Array, reached: Array) -> Array:
        return line.wave(reached, ways, lambda x, free: _fill_left(_fill_right(x, free), free))

    return line.bitmap(lax.fori_loop(0, waves, one_wave, line.of(reached), unroll=2))


def _along_lines(reached: Array, free: Array) -> Array:
    """Fill columns, then rows, twice. Each pass is one kernel, and does the work of many waves."""
    for _ in range(2):
        reached = _fill_columns(reached, free) | spread(reached) & free
        reached = lax.optimization_barrier(_fill_left(_fill_right(reached, free), free))
    return reached


def _fill_right(reached: Array, free: Array) -> Array:
    """Within each word. The carry of an addition runs to the end of a row of free cells."""
    return reached | (((free + reached) ^ free) & free)


def _fill_left(reached: Array, free: Array) -> Array:
    """Within each word, by jumps that double. `free` becomes the cells that start a clear jump."""
    for jump in (1, 2, 4, 8, 16):
        reached, free = reached | (free & reached >> jump), free & free >> jump
    return reached


def _fill_columns(reached: Array, free: Array) -> Array:
    height = reached.shape[1]
    sources, ways = (jnp.pad(plane, ((0, 0), (_ROWS, _ROWS))) for plane in (reached, free))
    for rows in (range(_ROWS), range(2 * _ROWS, _ROWS, -1)):
        arriving = jnp.zeros_like(reached)
        for row in rows:
            arriving = (arriving | sources[:, row : row + height]) & ways[:, row : row + height]
        reached |= arriving & free
    return reached
