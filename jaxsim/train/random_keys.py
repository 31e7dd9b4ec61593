"""Training and evaluation draw from separate branches of a seed, so they share no key."""

import jax
from jax import Array

_TRAINING, _EVALUATION = 0x7472_6169, 0x6576_616C  # indices that no `split` of a seed reaches


def training_key(seed: int, update: int) -> Array:
    return jax.random.fold_in(jax.random.fold_in(jax.random.key(seed), _TRAINING), update)


def evaluation_key(seed: int, part: int) -> Array:
    return jax.random.fold_in(jax.random.fold_in(jax.random.key(seed), _EVALUATION), part)


def preparation_key(key: Array) -> Array:
    """For the host's work before the update that has `key`."""
    return jax.random.fold_in(key, _TRAINING)


def opponent_key(key: Array) -> Array:
    """For the draw of the snapshot that the update with `key` meets."""
    return jax.random.fold_in(key, _EVALUATION)
