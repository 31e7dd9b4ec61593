"""What the robots of the warehouse see. All of it is read from one plane of flags."""

from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsim import grid

from .floors import Floor
from .rules import NOTHING, Stock, added

# The bit of each flag of a cell. A robot's heading, from 1 to 4, is the number of its bit.
ROBOT, UP, DOWN, LEFT, RIGHT, SHELF, REQUEST, LOADED, HIGHWAY, GOAL = range(10)
CHANGING = UP, DOWN, LEFT, RIGHT, LOADED, SHELF, REQUEST
IN_WINDOWS = *CHANGING, HIGHWAY, GOAL
_HEADINGS = sum(1 << heading for heading in (UP, DOWN, LEFT, RIGHT))
# A vector's first numbers share a word: the column, the row, and six flags of the robot itself.
_LINE_BITS = 13
_HEAD_SHIFTS = np.array([0, _LINE_BITS, *range(2 * _LINE_BITS, 32)], np.int32)
_CELL_BITS = REQUEST + 1  # a vector shows the flags up to this one for each cell
_MOST_CELLS_IN_WORDS = 25


def flags(floor: Floor, stock: Stock, positions: Array, headings: Array, present: Array) -> Array:
    """uint16 [H, W]: the flags of every cell."""
    robots = 1 << ROBOT | 1 << headings | (stock.loads != NOTHING) << LOADED
    robots = jnp.where(present, robots.astype(jnp.uint16) | _of_shelves(stock.loads), 0)
    fixed = (~floor.storage << HIGHWAY | floor.goal_plane << GOAL).astype(np.uint16)
    plane = _of_shelves(stock.shelves.ravel()) | fixed.ravel()
    # No robot shares a flag with its cell, so a sum is a union.
    return added(plane.reshape(stock.shelves.shape), positions, robots)


def _of_shelves(held: Array) -> Array:
    """uint16: a shelf is 1 and a requested one is 2, so they get the bits 01 and 11."""
    return (held | held >> 1).astype(jnp.uint16) << SHELF


def channels(plane: Array, bits: Sequence[int]) -> list[Array]:
    """For each of `bits`, that flag of `plane` as uint8."""
    # As slices of one array, they are stacked in one pass.
    shifts = np.array(bits, np.uint16)[:, None]
    each = (plane.reshape(len(plane), 1, -1) >> shifts & 1).astype(jnp.uint8)
    return [each[:, index].reshape(plane.shape) for index in range(len(bits))]


def vector_length(radius: int) -> int:
    return len(_HEAD_SHIFTS) + _CELL_BITS * (2 * radius + 1) ** 2


def vectors(plane: Array, positions: Array, present: Array, radius: int) -> Array:
    """float32 [N, 8 + 7(2r+1)^2]: rware's flattened observation, from the `flags`."""
    cells = grid.plane_windows(plane, positions, present, radius).reshape(len(positions), -1)
    of_self = _of_self(cells[:, cells.shape[1] // 2].astype(jnp.int32))
    row, col = (jnp.where(present, positions[:, axis], 0) for axis in (0, 1))
    head = col | row << _LINE_BITS | of_self << 2 * _LINE_BITS
    is_small = cells.shape[1] <= _MOST_CELLS_IN_WORDS
    shifted = (_through_words if is_small else _cell_by_cell)(head, cells, present)
    masks = np.ones(vector_length(radius), np.int32)
    masks[:2] = 2**_LINE_BITS - 1
    return (shifted & masks).astype(jnp.float32)


def _of_self(own: Array) -> Array:
    """The bits of: loaded, the four headings, and on a highway."""
    return own >> LOADED & 1 | own & _HEADINGS | (own >> HIGHWAY & 1) << RIGHT + 1


def _cell_by_cell(head: Array, cells: Array, present: Array) -> Array:
    """int32 [N, 8 + 7K]: each number of `head` [N] and of `cells` [N, K], in the lowest bits."""
    of_cells = _in_one_word([cells], present[:, None])[..., None] >> jnp.arange(_CELL_BITS)
    return jnp.hstack([head[:, None] >> _HEAD_SHIFTS, lax.collapse(of_cells, 1)])


def _through_words(head: Array, cells: Array, present: Array) -> Array:
    """The same, in one loop over a few words. One over a cell's 7 bits does not vectorize."""
    each = [cells[:, number] for number in range(cells.shape[1])]
    num_bits = _CELL_BITS * len(each)
    words = [jnp.zeros_like(head) for _ in range(0, num_bits, 32)]
    for first in range(0, len(each), 4):
        four = _in_one_word(each[first:][:4], present)
        index, bit = divmod(_CELL_BITS * first, 32)
        words[index] |= four << bit
        if bit and index + 1 < len(words):
            words[index + 1] |= four >> 32 - bit
    chosen, places = head[:, None], jnp.arange(-len(_HEAD_SHIFTS), num_bits)
    for number, word in enumerate(words):
        chosen = jnp.where(places >= 32 * number, word[:, None], chosen)
    shifted: Array = chosen >> np.append(_HEAD_SHIFTS, np.arange(num_bits, dtype=np.int32) % 32)
    return shifted


def _in_one_word(cells: list[Array], present: Array) -> Array:
    """int32: the 7 bits that a vector shows of each of up to four `cells`, end to end."""
    places = range(0, _CELL_BITS * len(cells), _CELL_BITS)
    shown = (cell.astype(jnp.int32) & 2**_CELL_BITS - 1 for cell in cells)
    word = sum(cell << place for cell, place in zip(shown, places, strict=True))
    # In rware, a cell with no robot reads as facing up.
    vacant = ~word >> ROBOT & sum(1 << place for place in places)
    return jnp.where(present, word | vacant << UP, 0)
