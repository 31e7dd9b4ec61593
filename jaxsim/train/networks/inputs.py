"""How observations become a network's inputs, in a training and in a loaded policy alike."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from jax import Array, lax
from numpy.typing import NDArray

from jaxsim import grid
from jaxsim.env import Env
from jaxsim.formats.checkpoint import leaf_name

Parts = tuple[tuple[str, tuple[int, ...]], ...]  # the name and shape of each part of an input
Shapes = dict[str, tuple[int, ...]]
_LEAST_VARIANCE = 0.01  # a rare feature is magnified 10 times at most


class Seen(NamedTuple):
    """With `neighbours` or a `share` by team, this stands for a sample's `obs`, and its inputs.

    Attributes:
        own: Each agent's observation or inputs, [..., N, ...].
        neighbours: With `neighbours`, int32 [..., N, K], as `grid.neighbours` gives them.
        heard: With `rounds`, int32 [..., N, K]: the action that each neighbour had chosen before
            the agent's own round, or -1. None stands for silence.
        teams: With `share = "team"`, int32 [..., N].
    """

    own: Any
    neighbours: Any = None
    heard: Any = None
    teams: Any = None


def own_part(x: Any) -> Any:
    """Each agent's own inputs in `x`, without what `Algorithm.seen_in` may have added of others."""
    return x.own if isinstance(x, Seen) else x


def with_company(own: Any, env: Env[Any, Any], state: Any, radius: int, by_team: bool) -> Any:
    """One world's `own` [N, ...], as a `Seen` if the network needs more."""
    if not radius:
        return Seen(own, teams=env.team_indices(state)) if by_team else own
    near = grid.neighbours(state.positions, state.present, state.walls.shape, radius)
    if not env.team_names:
        return Seen(own, near)
    # Opponents neither send each other messages nor announce their moves.
    teams = env.team_indices(state)
    near = jnp.where(teams[near] == teams[:, None], near, -1)
    return Seen(own, near, teams=teams if by_team else None)


def features(obs: Any, scale: Any, leading: int = 1) -> Array:
    """float32 [..., F], from a pytree of observations that have `leading` axes in common."""
    leaves = jax.tree.leaves(obs)
    flat = [leaf.reshape(*leaf.shape[:leading], math.prod(leaf.shape[leading:])) for leaf in leaves]
    joined = jnp.concatenate([leaf.astype(jnp.float32) for leaf in flat], axis=-1)
    return joined * jnp.asarray(scale)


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


def observation_shapes(env: Env[Any, Any]) -> Shapes:
    return shapes_of(boxes(env.observation_space), leading=0)


def shapes_of(tree: Any, leading: int) -> Shapes:
    return {leaf_name(path): leaf.shape[leading:] for path, leaf in jax.tree.leaves_with_path(tree)}


def input_parts(observation: Shapes, num_indices: int) -> Parts:
    """With `num_indices` agents to tell apart, in the order of `with_agent_index`."""
    if not num_indices:
        return tuple(observation.items())
    inner = [(f"obs.{name}" if name else "obs", shape) for name, shape in observation.items()]
    return ("agent_index", (num_indices,)), *inner


def width_of(parts: Parts) -> int:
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
