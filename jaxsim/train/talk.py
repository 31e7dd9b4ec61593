"""The layers of a network with `neighbours`."""

import math
from typing import Any

import jax
import jax.numpy as jnp
from flax import linen
from jax import Array

from jaxsim.grid.nearby import offsets_within

MESSAGE_SIZE = 16
_orthogonal = linen.initializers.orthogonal


def num_slots(radius: int) -> int:
    return len(offsets_within(radius))


def with_messages(x: Array, neighbours: Array, hidden: tuple[int, ...]) -> Array:
    """[M, F] to [M, E], for the agents of whole worlds, whose `neighbours` are [worlds, N, K]."""
    worlds, agents, slots = neighbours.shape
    firsts = agents * jnp.arange(worlds, dtype=jnp.int32)[:, None, None]
    # Empty slots read a row of zeros after the last agent's.
    rows = jnp.where(neighbours < 0, len(x), neighbours + firsts).reshape(len(x), slots)
    x = linen.relu(_dense(hidden[0], "hidden0")(x))
    for index, width in enumerate(hidden[1:] or hidden, start=1):
        sent = _dense(MESSAGE_SIZE, f"message{index}", 1.0)(x)
        received = jnp.pad(sent, ((0, 1), (0, 0))).at[rows].get(mode="promise_in_bounds")
        both = jnp.concatenate([x, received.reshape(len(x), slots * MESSAGE_SIZE)], axis=1)
        new = linen.relu(_dense(width, f"hidden{index}", 1.0)(both))
        x = x + new if new.shape == x.shape else new
    return x


def in_each_world(body: Any, obs: Any, neighbours: Array) -> Array:
    """A user's `body` on `obs` [M, ...], one world at a time. It gives [M, E]."""
    shared: Any = {"variable_axes": {"params": None}, "split_rngs": {"params": False}}
    worlds, agents, _ = neighbours.shape
    obs = jax.tree.map(lambda part: part.reshape(worlds, agents, *part.shape[1:]), obs)
    features = linen.vmap(lambda body, *world: body(*world), **shared)(body, obs, neighbours)
    if features.shape[1:2] != (agents,):
        cause = f"the network must give a row of features for each of a world's {agents} agents"
        raise ValueError(f"{cause}, and gave shape {features.shape[1:]}")
    return jnp.reshape(features, (worlds * agents, math.prod(features.shape[2:])))


def _dense(width: int, name: str, gain: float = 2**0.5) -> linen.Dense:
    return linen.Dense(width, kernel_init=_orthogonal(gain), name=name)
