"""The policies that need no planner."""

from typing import Any

import jax.numpy as jnp
from flax import struct
from jax import Array

from jaxsim.bits.random import Stream, below, bits, seed_of
from jaxsim.grid import Directions
from jaxsim.grid.actions import NUM_ACTIONS, goes_in
from jaxsim.policies.steering import Steering
from jaxsim.policy import Stateless
from jaxsim.state import TimeStep


class Random(Stateless):
    """Every action with equal probability."""

    def act(
        self, key: Array, carry: Any, state: Any, ts: TimeStep, params: Any
    ) -> tuple[Any, Array]:
        num_agents, num_actions = ts.action_mask.shape
        return carry, below(seed_of(key, Stream.POLICY), jnp.arange(num_agents), num_actions)


class Greedy(struct.PyTreeNode):
    """A move along a shortest path, drawn at random if there are two. It ignores other agents."""

    def init(self, key: Array, state: Any, params: Any) -> Directions:
        world = Steering.of(state, params)
        world.require_goals("greedy")
        if world.turns:
            raise ValueError("the greedy policy cannot drive robots that turn: use pibt")
        return Directions.create(state.walls, world.goals)

    def act(
        self, key: Array, carry: Directions, state: Any, ts: TimeStep, params: Any
    ) -> tuple[Directions, Array]:
        world = Steering.of(state, params)
        carry = carry.retarget(world.goals, state.walls)
        actions = jnp.arange(NUM_ACTIONS, dtype=jnp.int32)
        closer = goes_in(carry.closer(state.positions)[:, None], actions)
        closer &= world.own_mask(ts).T
        chance = bits(seed_of(key, Stream.POLICY), jnp.arange(closer.size).reshape(closer.shape))
        # Moves that lead closer score above 0. With none, the first of the zeros is the wait.
        chosen = jnp.where(closer, chance | 1, 0).argmax(axis=1)
        return carry, world.as_task_actions(chosen, ts)
