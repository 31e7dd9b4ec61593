"""Random cells for the agents or things that come onto the map."""

import jax.numpy as jnp
from jax import Array

from jaxsim.bits.bitmaps import pack_flat
from jaxsim.bits.bitsets import WORD_BITS, Ranked
from jaxsim.bits.random import Stream, permute, seed_of
from jaxsim.xla.fences import stored
from jaxsim.xla.indexing import extended


def free_cells(key: Array, free: Array, wanted: Array) -> tuple[Array, Array]:
    """Draw a cell of its own for each of some agents, with no sort of the map.

    Args:
        key: A JAX random key. Equal keys give equal draws, so split it for a second call.
        free: bool [H, W], the cells to draw from, each as likely as any other.
        wanted: bool [N], true for those that need a cell.

    Returns:
        The cells as int32 [N, 2], and bool [N] for who got one. If there are too few cells, the
        lowest indices get them. The cell of any other agent is (0, 0).
    """
    free, wanted = jnp.asarray(free, bool), jnp.asarray(wanted, bool)
    ranked = Ranked.of(pack_flat(extended(free.ravel(), 0, -free.size % WORD_BITS)))
    turns = jnp.cumsum(stored(wanted.astype(jnp.int32))) - 1
    found = stored(wanted & (turns < ranked.size))
    seed, total = seed_of(key, Stream.FREE_CELLS), jnp.maximum(ranked.size, 1)
    cells = jnp.where(found, ranked.at(permute(seed, jnp.where(found, turns, 0), total)), 0)
    return jnp.stack([*map(stored, jnp.divmod(cells, free.shape[1]))], axis=-1), found
