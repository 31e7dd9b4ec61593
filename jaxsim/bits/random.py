"""Counter-based random draws in 32-bit integers.

A value depends only on the key, the stream and its own counter, so padding an array changes no
draw. The hash fuses into the kernel that uses it, where on a CPU each `jax.random` call is a loop
of its own that takes longer than stepping a small world.
"""

import enum
import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsim.xla.fences import stored
from jaxsim.xla.platforms import by_platform

_GOLDEN = np.uint32(0x9E3779B9)
_MULTIPLIERS = np.uint32(0x7FEB352D), np.uint32(0x846CA68B)  # Wellons's lowbias32
_LOW_31 = np.uint32(2**31 - 1)
_SHUFFLE_ROUNDS = 16


class Stream(enum.IntEnum):
    """One per purpose, so that draws from one key are independent. Never renumber them."""

    WALLS = 1
    MENDING = 2
    STARTS = 3
    GOAL_ORDER = 4
    GOAL_SHIFT = 5
    NEXT_GOAL = 6
    TIE_BREAK = 7
    SCENARIO = 8
    POLICY = 9
    TASK = 10
    SPACING = 11
    DELAY = 13
    LAYOUT = 16
    SHIELD = 20
    FREE_CELLS = 21
    BLOWS = 22


def mix(x: Array) -> Array:
    """A bijection of uint32 in which every input bit affects every output bit."""
    x = (x ^ (x >> 16)) * _MULTIPLIERS[0]
    x = (x ^ (x >> 15)) * _MULTIPLIERS[1]
    return x ^ (x >> 16)


def seed_of(key: Array, stream: Stream) -> Array:
    """uint32 [2], from a JAX key of any implementation."""
    seed = jnp.asarray(np.array([2 * stream, 2 * stream + 1], np.uint32) * _GOLDEN)
    for word in jax.random.key_data(key):
        seed = mix(seed + word)
    return seed


def bits(seed: Array, counters: Array) -> Array:
    """A uniform uint32 for each counter."""
    return mix(mix(counters.astype(jnp.uint32) + seed[0]) ^ seed[1])


def below(seed: Array, counters: Array, bound: Array | int) -> Array:
    """An int32 in [0, bound) for each counter."""
    return (bits(seed, counters) % jnp.asarray(bound).astype(jnp.uint32)).astype(jnp.int32)


def random_integers(key: Array, counters: Array, bound: Array | int) -> Array:
    """Draw integers. On a CPU this is much faster than `jax.random.randint`.

    Args:
        key: A JAX random key.
        counters: Integers of any shape. Equal keys and counters give equal values.
        bound: One more than the highest value.

    Returns:
        An int32 from 0 to `bound - 1` for each counter.
    """
    return below(seed_of(key, Stream.TASK), counters, bound)


def distinct_ranks(seed: Array, count: int) -> Array:
    """int32 [count], non-negative and all different: a random order with no sort."""
    x = jnp.arange(count, dtype=jnp.uint32)
    for word in (seed[0], seed[1], mix(seed[0] ^ seed[1])):
        x = ((x + word) * _MULTIPLIERS[0]) & _LOW_31
        x ^= x >> 15
    return x.astype(jnp.int32)


def permute(seed: Array, indices: Array, size: Array, inverse: bool = False) -> Array:
    """The images of `indices` under a random permutation of range(size), which may differ by index.

    This is the swap-or-not shuffle (Hoang, Morris and Rogaway). Its cost follows the number of
    indices, where shuffling the whole range would take a sort.
    """
    rounds = np.arange(_SHUFFLE_ROUNDS, dtype=np.uint32)
    # Stored in the order of their use, the draws let both directions share their kernels.
    return by_platform(
        stored(bits(stored(seed), jnp.asarray(rounds[::-1] if inverse else rounds))),
        indices,
        size,
        cpu=functools.partial(_swap_or_not, unroll=1),
        accelerator=functools.partial(_swap_or_not, unroll=True),
    )


def _swap_or_not(draws: Array, indices: Array, size: Array, unroll: int) -> Array:
    def sum_of(draw: Array) -> Array:
        return lax.rem(*jnp.broadcast_arrays(draw, size.astype(jnp.uint32))).astype(jnp.int32)

    def one_round(x: Array, drawn: tuple[Array, Array | None]) -> tuple[Array, None]:
        draw, total = drawn
        partner = (sum_of(draw) if total is None else total) - x
        partner = jnp.where(partner < 0, partner + size, partner)
        pair = jnp.maximum(x, partner).astype(jnp.uint32)
        return jnp.where(mix(pair ^ draw) >> 31 == 1, partner, x), None

    sums = None if size.ndim else stored(sum_of(draws))
    return lax.scan(one_round, indices, (draws, sums), unroll=unroll)[0]
