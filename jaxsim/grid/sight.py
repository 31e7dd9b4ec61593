"""Which cells of a window can be seen from its agent's cell."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from jaxsim.grid.cutting import Frame
from jaxsim.xla.fences import stage

_MOST_UNROLLED = 8


def within_ellipse(frame: Frame) -> NDArray[np.bool_]:
    """[A]: the cells of the oval that touches the frame's four sides."""
    down, right = (steps.astype(np.int64) for steps in frame.steps())
    length = np.where(down <= 0, frame.ahead, frame.behind)
    across = max(frame.sides, 1)
    length = np.maximum(length, 1)
    return np.asarray((down * across) ** 2 + (right * length) ** 2 <= (length * across) ** 2)


def unhidden(frame: Frame, opaque: Array) -> Array:
    """bool [N, A]: the cells to which the line from the agent crosses no `opaque` [N, A] cell.

    The line has one cell in each row or column along its longer axis. Where it runs exactly between
    two cells, either lets it pass. So if one agent sees another's cell, the other sees its cell.
    """
    down, right = map(jnp.asarray, frame.steps())
    lengths = jnp.maximum(jnp.maximum(abs(down), abs(right)), 1)
    # With the agents last, a lookup copies a whole row.
    blocks = stage(opaque.astype(jnp.uint8).T)

    def hide(step: Array, hidden: Array) -> Array:
        low, high = (
            frame.place_of(
                *((2 * step * far + lengths - tie) // (2 * lengths) for far in (down, right))
            )
            for tie in (1, 0)
        )
        is_between = step < lengths
        low, high = (blocks[jnp.where(is_between, places, 0)] for places in (low, high))
        return hidden | low & high & is_between[:, None]

    unroll = frame.reach <= _MOST_UNROLLED
    hidden = lax.fori_loop(1, frame.reach, hide, jnp.zeros_like(blocks), unroll=unroll)
    return stage(stage(hidden).T) == 0
