"""`jax.random.fold_in` and `jax.random.split`, each as one kernel.

On a CPU, JAX runs Threefry's rounds in a loop. That takes a fifth of the step of a small world,
and seven kernels to compile for each use.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxsim.xla.fences import stored

# Threefry-2x32 with 20 rounds (Salmon, Moraes, Dror and Shaw), which is JAX's default.
_THREEFRY = "threefry2x32"
_ROTATIONS = (13, 15, 26, 6), (17, 29, 16, 24)
_PARITY = np.uint32(0x1BD11BDA)


def fold_in(key: Array, data: ArrayLike) -> Array:
    """The same key as JAX's function gives, from a `key` and an integer scalar."""
    if not _is_threefry(key):
        return jax.random.fold_in(key, data)
    return _folded(key, jnp.asarray(data, jnp.uint32))


def split(key: Array, count: int = 2) -> Array:
    """The same keys [count] as JAX's function gives."""
    if not _is_threefry(key) or not jax.config.values.get("jax_threefry_partitionable", True):
        return jax.random.split(key, count)
    return _folded(key, jnp.arange(count, dtype=jnp.uint32))


def _is_threefry(key: Array) -> bool:
    is_typed = jnp.issubdtype(key.dtype, jax.dtypes.prng_key)
    return is_typed and key.ndim == 0 and jax.random.key_impl(key) == _THREEFRY


def _folded(key: Array, data: Array) -> Array:
    """Keys of the shape of `data`."""
    words = stored(_threefry(stored(jax.random.key_data(key)), data))
    folded: Array = jax.random.wrap_key_data(words, impl=_THREEFRY)
    return folded


@jax.jit
def _threefry(key: Array, data: Array) -> Array:
    """uint32 [..., 2], from the words of a key [2] and `data` [...]."""
    first, second = (jnp.broadcast_to(word, data.shape) for word in key)
    words = first, second, first ^ second ^ _PARITY
    x, y = first, second + data
    for group in range(1, 6):
        for distance in _ROTATIONS[(group - 1) % 2]:
            x = lax.add(x, y)
            high = lax.shift_left(y, np.uint32(distance))
            y = lax.bitwise_xor(x, high | lax.shift_right_logical(y, np.uint32(32 - distance)))
        x, y = x + words[group % 3], y + words[(group + 1) % 3] + np.uint32(group)
    return jnp.stack([x, y], axis=-1)


def typed_key(key: Array) -> Array:
    """A `jax.random.key`, from that or from a raw `PRNGKey`."""
    return key if jnp.issubdtype(key.dtype, jax.dtypes.prng_key) else jax.random.wrap_key_data(key)
