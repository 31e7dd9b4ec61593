"""Cutting each agent's window out of one padded plane.

Windows are flat here, [N, A], so that each is worked on by one long loop. A plane is padded by the
frame's `reach` on every side.
"""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from jaxsim.grid.actions import DOWN, LEFT, RIGHT
from jaxsim.grid.turning import forward_steps
from jaxsim.xla.fences import stored
from jaxsim.xla.indexing import extended, rows_and_cols, take


class Readers(NamedTuple):
    positions: Array  # int32 [N, 2]
    present: Array  # bool [N]
    headings: Array | None  # [N]

    def rows_and_cols(self) -> tuple[Array, Array]:
        """An agent that is not present may have been put anywhere."""
        rows, cols = rows_and_cols(self.positions)
        return jnp.where(self.present, rows, 0), jnp.where(self.present, cols, 0)

    def as_seen(self, down: Array, right: Array) -> tuple[Array, Array]:
        """Steps on the map [..., N], as steps down and right in the readers' windows."""
        if self.headings is None:
            return down, right
        ahead_down, ahead_right = forward_steps(self.headings)
        return -down * ahead_down - right * ahead_right, down * ahead_right - right * ahead_down


@dataclasses.dataclass(frozen=True)
class Frame:
    """The rectangle around an agent."""

    ahead: int
    behind: int
    sides: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.ahead + 1 + self.behind, 2 * self.sides + 1

    @property
    def area(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def reach(self) -> int:
        return max(self.ahead, self.behind, self.sides)

    def steps(self) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """[A] each: how far down and right of the agent each cell of its window is."""
        rows, cols = np.indices(self.shape, np.int32).reshape(2, -1)
        return rows - self.ahead, cols - self.sides

    def place_of(self, down: Array, right: Array) -> Array:
        """Where in a flat window such steps lead."""
        return (down + self.ahead) * self.shape[1] + right + self.sides

    def holds(self, down: Array, right: Array) -> Array:
        return (down >= -self.ahead) & (down <= self.behind) & (abs(right) <= self.sides)


def cut_on_accelerator(frame: Frame, padded: Array, readers: Readers) -> Array:
    """[N, A]. A turned window is looked up cell by cell."""
    (rows, cols), width = readers.rows_and_cols(), padded.shape[1]
    if readers.headings is None:
        return _rectangles(frame, padded, rows + frame.reach - frame.ahead, cols)
    down, right = frame.steps()
    centres = ((rows + frame.reach) * width + cols + frame.reach)[:, None]
    ahead_down, ahead_right = forward_steps(readers.headings)
    one_down, one_right = -ahead_down * width - ahead_right, ahead_right * width - ahead_down
    return take(padded.ravel(), centres + one_down[:, None] * down + one_right[:, None] * right)


def cut_on_cpu(frame: Frame, padded: Array, readers: Readers) -> Array:
    """[N, A]. In a crowd, turned windows too are copied row by row.

    An agent that faces sideways reads a copy of the plane that is turned by a quarter. Half a turn
    is a flat window in reverse.
    """
    (height, width), side, headings = padded.shape, max(padded.shape), readers.headings
    if headings is None or (height + width) * side > len(headings) * frame.area:
        return cut_on_accelerator(frame, padded, readers)
    planes = padded, jnp.rot90(stored(padded))
    both = jnp.concatenate([extended(each, 0, side - each.shape[1], axis=1) for each in planes])
    rows, cols = readers.rows_and_cols()
    sideways = (headings == LEFT) | (headings == RIGHT)
    backwards = (headings == LEFT) | (headings == DOWN)
    centres = jnp.where(sideways, height + width - 1 - frame.reach - cols, rows + frame.reach)
    tops = centres - jnp.where(backwards, frame.behind, frame.ahead)
    windows = _rectangles(frame, both, tops, jnp.where(sideways, rows, cols))
    return jnp.where(stored(backwards)[:, None], windows[:, ::-1], windows)


def _rectangles(frame: Frame, padded: Array, tops: Array, cols: Array) -> Array:
    """From the rows `tops` [N] of the padded plane, around the columns `cols` [N] of the map."""
    padded, lefts = stored(padded), cols + frame.reach - frame.sides

    def one(top: Array, left: Array) -> Array:
        return lax.dynamic_slice(padded, (top, left), frame.shape, allow_negative_indices=False)

    return stored(jax.vmap(one)(stored(tops), stored(lefts))).reshape(len(tops), frame.area)
