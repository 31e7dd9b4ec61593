"""Planes packed 32 cells to a word, so that a wavefront advances 32 cells in one operation."""

import jax.numpy as jnp
from jax import Array, lax


def pack(plane: Array) -> Array:
    """bool [H, W] as uint32 [ceil(W / 32), H]. Column c is bit c % 32 of word c // 32."""
    height, width = plane.shape
    cells = jnp.pad(plane, ((0, 0), (0, -width % 32))).reshape(height, -1, 32)
    weights = jnp.uint32(1) << jnp.arange(32, dtype=jnp.uint32)
    return jnp.where(cells, weights, 0).sum(axis=2, dtype=jnp.uint32).T


def unpack(words: Array, width: int) -> Array:
    """The inverse of `pack`."""
    cells = (words.T[:, :, None] >> jnp.arange(32, dtype=jnp.uint32)) & 1
    return cells.reshape(words.shape[1], -1)[:, :width] == 1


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


def flood(reached: Array, free: Array) -> Array:
    """The `free` cells that are connected to those `reached`."""

    def wave(_: Array, words: Array) -> Array:
        words = spread(words) & free
        # The carry of an addition runs to the end of a row of free cells in one operation.
        return words | (((free + words) ^ free) & free)

    def advance(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        # Testing for the end costs more than a wave does, so it is done once in eight.
        grown = lax.fori_loop(0, 8, wave, carry[0])
        return grown, jnp.any(grown != carry[0])

    return lax.while_loop(lambda carry: carry[1], advance, (reached, jnp.bool_(True)))[0]
