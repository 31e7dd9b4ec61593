"""Who chooses first, and the one rule for an agent that is stalled.

An agent goes below all others when it arrives, and when it has come no nearer to its goal for a
while. Otherwise two may push each other in and out of a dead end for ever. If it is still stuck
after that, it is now and then restless: it takes a random move. And those that rest beside it grow
careless about where they dodge, since the least troublesome place is the same every time.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxsim.bits.random import bits, distinct_ranks
from jaxsim.search.pibt.surroundings import Surroundings
from jaxsim.xla.indexing import scatter, take

_PATIENCE = 16  # steps
_UNEASE = 4  # the frustration at which resting neighbours grow careless
_MEAN_CALM = 20  # a frustrated agent is restless in one step of so many


class Standing(NamedTuple):
    priorities: Array  # int32 [N]: a permutation; the highest chooses first
    setback: Array  # int32 [N]: how much further each agent is from its goal than it has been
    stalled: Array  # int32 [N]: the steps since it was nearer than ever, or last gave way
    frustration: Array  # int32 [N]: up by 1 in a step without progress, and down by 1 in any other

    @classmethod
    def create(cls, seed: Array, distances: Array) -> "Standing":
        """Agents with the longest `distances` [N] come first."""
        order = jnp.lexsort((random_priorities(seed, len(distances)), distances))
        return cls(order.argsort().astype(jnp.int32), *[jnp.zeros_like(distances)] * 3)

    def restless(self, seed: Array, around: Surroundings) -> Array:
        """bool [N]."""
        is_jammed = (self.frustration >= _PATIENCE) & around.adjacent.any(axis=0)
        return is_jammed & one_in(_MEAN_CALM, seed, len(is_jammed))

    def careless(self, around: Surroundings) -> Array:
        """bool [N]."""
        return (around.wishes == 0) & (take(self.frustration, around.others) >= _UNEASE).any(axis=0)

    def before_step(self, arrived: Array, has_new_goal: Array) -> "Standing":
        gives_way = arrived | (self.stalled >= _PATIENCE)
        return Standing(
            priorities=demote(self.priorities, gives_way),
            setback=jnp.where(arrived, 0, self.setback),
            stalled=jnp.where(gives_way, 0, self.stalled),
            frustration=jnp.where(has_new_goal, 0, self.frustration),
        )

    def after_step(self, further: Array, on_goal: Array) -> "Standing":
        """The step leads each agent `further` [N] from its goal, which is negative for progress."""
        setback = self.setback + further
        gains = setback < 0
        # It falls slowly, since agents that push each other off their goals arrive again and again.
        frustration = jnp.maximum(self.frustration + jnp.where(gains | on_goal, -1, 1), 0)
        stalled = jnp.where(gains, 0, self.stalled + 1)
        return Standing(self.priorities, jnp.maximum(setback, 0), stalled, frustration)


def random_priorities(seed: Array, count: int) -> Array:
    """int32 [count]: a permutation."""
    return distinct_ranks(seed, count).argsort().argsort().astype(jnp.int32)


def demote(priorities: Array, arrived: Array) -> Array:
    """Put the agents that have `arrived` [N] below all others, and keep the order otherwise."""
    # Priorities are a permutation, so counting the arrivals up to each one takes no sort.
    by_rank = scatter(jnp.zeros_like(priorities), "add", priorities, arrived)
    counts = jnp.cumsum(by_rank, dtype=jnp.int32)
    below = take(counts, priorities)
    return jnp.where(arrived, below - 1, priorities - below + counts[-1])


def one_in(odds: int, seed: Array, count: int) -> Array:
    """bool [count]."""
    return bits(seed, jnp.arange(count)) % odds == 0
