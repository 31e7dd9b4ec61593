"""Windows with the channels last.

A CPU is slow at a loop as short as a cell's channels. So the channels are interleaved once for the
whole map, and then each row of a window is one long run.
"""

from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array, lax, vmap

from jaxsim.grid.cutting import Frame, Readers
from jaxsim.grid.sight import within_ellipse
from jaxsim.xla.fences import stored
from jaxsim.xla.indexing import bordered, pick


def cropped(
    frame: Frame,
    is_round: bool,
    images: Sequence[Sequence[Array]],
    which: Array,
    scale: Array,
    readers: Readers,
) -> Array:
    """float32 [N, rows, cols, C], of the `images` [K, C, H, W] that `which` [N] picks."""
    count, channels, reach = len(images), len(images[0]), frame.reach
    height, width = (side + 2 * reach for side in images[0][0].shape)
    # The images lie below each other, and under them is a blank for those who are not present.
    blank = jnp.zeros(frame.shape[0] * width, images[0][0].dtype)
    lines = [
        stored(
            jnp.concatenate(
                [*(bordered(jnp.asarray(plane), reach).ravel() for plane in planes), blank]
            )
        )
        for planes in zip(*images, strict=True)
    ]
    mixed = pick([line[:, None] for line in lines], jnp.arange(channels))
    mixed = stored(mixed).reshape(-1, width * channels)

    rows, cols = readers.rows_and_cols()
    tops = jnp.where(readers.present, which * height + rows + reach - frame.ahead, count * height)
    lefts = (cols + reach - frame.sides) * channels
    shape = frame.shape[0], frame.shape[1] * channels
    seen = within_ellipse(frame) if is_round else np.ones(frame.area, bool)
    factors = stored(jnp.outer(seen, scale).reshape(shape))

    def one(top: Array, left: Array) -> Array:
        return lax.dynamic_slice(mixed, (top, left), shape, allow_negative_indices=False)

    windows = vmap(one)(stored(tops), stored(lefts)).astype(jnp.float32) * factors
    return stored(windows).reshape(-1, *frame.shape, channels)
