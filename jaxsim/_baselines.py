"""The built-in policies."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxsim._inputs import INT32_MAX
from jaxsim.grid import MOVES, Outcome
from jaxsim.grid._random import Stream, below, bits, seed_of
from jaxsim.policy import Policy, Stateless
from jaxsim.state import TimeStep


class Random(Stateless):
    """Every action with equal probability."""

    def act(
        self, key: Array, carry: Any, state: Any, ts: TimeStep, params: Any
    ) -> tuple[Any, Array]:
        num_agents, num_actions = ts.action_mask.shape
        return carry, below(seed_of(key, Stream.POLICY), jnp.arange(num_agents), num_actions)


class Greedy(Stateless):
    """The open move that ends fewest rows and columns from the goal, with ties drawn at random.

    An agent that another has just blocked takes any open move, which loosens jams.
    """

    def act(
        self, key: Array, carry: Any, state: Any, ts: TimeStep, params: Any
    ) -> tuple[Any, Array]:
        if not hasattr(state, "goals"):
            raise ValueError("the greedy policy needs a task whose agents have goals")
        mask = ts.action_mask
        offsets = (state.goals - state.positions)[:, None] - MOVES[: mask.shape[1]]
        distances = jnp.abs(offsets[..., 0]) + jnp.abs(offsets[..., 1])
        blocked = state.outcome == Outcome.AGENT
        noise = bits(seed_of(key, Stream.POLICY), jnp.arange(mask.size).reshape(mask.shape)) >> 24
        scores = jnp.where(blocked[:, None], 0, distances << 8) + noise.astype(jnp.int32)
        # Waiting is for the goal: elsewhere a step aside may lead round the wall.
        allowed = mask.at[:, 0].set(distances[:, 0] == 0)
        return carry, jnp.where(allowed, scores, INT32_MAX).argmin(axis=1).astype(jnp.int32)


BUILT_IN: dict[str, Policy] = {"random": Random(), "greedy": Greedy()}
