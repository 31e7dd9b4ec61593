"""A network's input, which a training and a loaded policy must agree on."""

import math
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxsim.env import Env
from jaxsim.formats.checkpoint import leaf_name
from jaxsim.inputs.values import OptionError
from jaxsim.train import networks

Shapes = dict[str, tuple[int, ...]]

_LEAST_VARIANCE = 0.01  # a rare feature is magnified 10 times at most


def observation_shapes(env: Env[Any, Any]) -> Shapes:
    return shapes_of(networks.boxes(env.observation_space), leading=0)


def shapes_of(tree: Any, leading: int) -> Shapes:
    return {leaf_name(path): leaf.shape[leading:] for path, leaf in jax.tree.leaves_with_path(tree)}


def input_parts(observation: Shapes, num_indices: int) -> networks.Parts:
    """With `num_indices` agents to tell apart, in the order of `with_agent_index`."""
    if not num_indices:
        return tuple(observation.items())
    inner = [(f"obs.{name}" if name else "obs", shape) for name, shape in observation.items()]
    return ("agent_index", (num_indices,)), *inner


def actor_of(settings: Any, num_actions: int, parts: networks.Parts, body: Any) -> networks.Network:
    if settings.rounds > 1 and not settings.neighbours:
        cause = "in rounds, agents hear their neighbours' choices, so neighbours must be at least 1"
        raise OptionError(cause, "rounds")
    if settings.neighbours and not settings.hidden and isinstance(body, str):
        raise OptionError("messages need at least one hidden layer", "hidden")
    actor = networks.actor(settings.hidden, num_actions, parts, body, settings.memory)
    return actor.clone(neighbours=settings.neighbours, listens=settings.rounds > 1)


def width_of(parts: networks.Parts) -> int:
    return sum(math.prod(shape) for _, shape in parts)


def first_moments(width: int) -> dict[str, Array]:
    """Of each feature, over `count` updates."""
    return {"count": jnp.zeros(()), "mean": jnp.zeros(width), "square": jnp.ones(width)}


def standardized(x: Array, moments: Mapping[str, Array] | None) -> Array:
    """Features [..., F] with a mean of 0 and a variance of about 1, if their moments are kept."""
    if moments is None:
        return x
    mean, square = lax.stop_gradient((moments["mean"], moments["square"]))
    return (x - mean) * lax.rsqrt(jnp.maximum(square - mean**2, 0) + _LEAST_VARIANCE)


def with_agent_index(obs: Any, leading: tuple[int, ...]) -> dict[str, Any]:
    """Observations with the axes `leading`, of which the last is N, beside each agent's one-hot."""
    one_hot = jnp.eye(leading[-1], dtype=jnp.uint8)
    return {"agent_index": jnp.broadcast_to(one_hot, (*leading, leading[-1])), "obs": obs}
