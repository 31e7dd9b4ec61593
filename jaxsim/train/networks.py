"""The actor and the critic: multilayer perceptrons on one agent's flattened observation."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen
from gymnasium import spaces
from jax import Array
from numpy.typing import NDArray


class Perceptron(linen.Module):
    hidden: tuple[int, ...]
    outputs: int
    output_gain: float

    @linen.compact
    def __call__(self, x: Array) -> Array:
        """[..., F] to [..., outputs]"""
        orthogonal = linen.initializers.orthogonal
        for index, width in enumerate(self.hidden):
            layer = linen.Dense(width, kernel_init=orthogonal(2**0.5), name=f"hidden{index}")
            x = linen.relu(layer(x))
        return linen.Dense(self.outputs, kernel_init=orthogonal(self.output_gain), name="out")(x)


def actor(hidden: tuple[int, ...], num_actions: int) -> Perceptron:
    """Gives logits. The small gain makes the first policy nearly uniform."""
    return Perceptron(hidden, num_actions, output_gain=0.01)


def critic(hidden: tuple[int, ...]) -> Perceptron:
    return Perceptron(hidden, 1, output_gain=0.1)


def masked(logits: Any, action_mask: Array) -> Array:
    """Log-probabilities [..., A]. The floor is finite, so that `p * log p` is 0 and not NaN."""
    return jax.nn.log_softmax(jnp.where(action_mask, logits, -1e9))


def features(obs: Any, scale: Any) -> Array:
    """float32 [M, F], from a pytree of observations [M, ...]."""
    flat = [leaf.reshape(len(leaf), math.prod(leaf.shape[1:])) for leaf in jax.tree.leaves(obs)]
    return jnp.concatenate([leaf.astype(jnp.float32) for leaf in flat], axis=1) * jnp.asarray(scale)


def feature_scale(space: spaces.Space[Any]) -> NDArray[np.float32]:
    """[F]: the factors that bring each bounded feature within ±1."""
    bounds = [np.abs(np.array([box.low, box.high], float)) for box in jax.tree.leaves(boxes(space))]
    largest = np.concatenate([bound.max(axis=0).ravel() for bound in bounds])
    # Spaces often write "unbounded" as their dtype's largest value.
    bounded = (largest > 0) & (largest < 2**31 - 1)
    return (1 / np.where(bounded, largest, 1)).astype(np.float32)


def boxes(space: spaces.Space[Any]) -> Any:
    """`space` as a pytree like its observations, with a `Box` at each leaf."""
    if isinstance(space, spaces.Dict):
        return {name: boxes(part) for name, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(map(boxes, space))
    if not isinstance(space, spaces.Box):
        raise ValueError(f"an observation must be a Box, or a Dict or Tuple of them; got {space}")
    return space
