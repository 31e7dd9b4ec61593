"""Actions that are not carried out."""

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxsim.bits.random import Stream, bits, seed_of
from jaxsim.grid.actions import WAIT

_PRECISION = 24  # the bits of a float32


def delayed(key: Array, actions: Array, probability: ArrayLike) -> Array:
    """Turn each action into a wait by chance.

    Args:
        key: A JAX random key. Equal keys delay the same agents, on every device.
        actions: Integers [N].
        probability: From 0 to 1, for all agents or [N] for each.

    Returns:
        The actions, with 0 for the agents that are delayed.
    """
    # Scaling by a power of two is exact, so every device gets the same threshold.
    threshold = (jnp.asarray(probability, jnp.float32) * 2**_PRECISION).astype(jnp.uint32)
    draws = bits(seed_of(key, Stream.DELAY), jnp.arange(len(actions)))
    return jnp.where(draws >> (32 - _PRECISION) < threshold, WAIT, actions)
