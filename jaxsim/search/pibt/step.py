"""From the agents' scores to moves that are free of conflicts."""

import jax.numpy as jnp
from jax import Array

from jaxsim.grid.actions import NUM_ACTIONS, WAIT
from jaxsim.grid.collisions import resolve_collisions
from jaxsim.search.pibt.auction import hold_auction
from jaxsim.search.pibt.preferences import order_of
from jaxsim.search.pibt.surroundings import Crowd, Surroundings
from jaxsim.xla.indexing import pick


def pibt_step(crowd: Crowd, around: Surroundings, scores: Array, bids: Array) -> Array:
    """Standard actions [N], from each agent's `scores` [5, N] and its first bid [N]."""
    actions = hold_auction(around, order_of(scores), bids)
    # Rare ties and the auction's cap on rounds can leave a conflict. Those agents wait.
    agents = jnp.arange(len(actions), dtype=jnp.int32)
    targets, num_slots = pick(around.slots, actions), NUM_ACTIONS * len(agents)
    moves = resolve_collisions("follow", agents, targets, crowd.present, agents, num_slots)
    return jnp.where(moves, actions, WAIT)
