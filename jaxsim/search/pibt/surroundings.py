"""What each agent has around it. This is gathered once, and all later stages read it."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxsim.grid.actions import NUM_ACTIONS, NUM_DIRECTIONS, UP, WAIT
from jaxsim.inputs.values import INT32_MAX
from jaxsim.xla.indexing import scatter, take

# From agents and nodes of one shape, to the set of directions that lead each closer to its goal.
Closer = Callable[[Array, Array], Array]


class Crowd(NamedTuple):
    nodes: Array  # int32 [N]
    goals: Array  # int32 [N]
    present: Array  # bool [N]
    priorities: Array  # int32 [N]: a permutation; the highest chooses first
    mask: Array | None = None  # bool [5, N]: the actions that a task allows, if not all


class Surroundings(NamedTuple):
    cells: Array  # int32 [5, N]: the node that each action leads to
    allowed: Array  # bool [5, N]
    slots: Array  # int32 [5, N]: those nodes, renumbered below 5N. Agent i stands on slot i.
    others: Array  # int32 [4, N]: the agent in each direction, or the agent itself
    adjacent: Array  # bool [4, N]: there is one
    wishes: Array  # int32 [N]: the set of directions that lead closer
    their_wishes: Array  # int32 [4, N]: the same for each of `others`, were it on this agent's node


def look_around(neighbours: Array, closer: Closer, crowd: Crowd) -> Surroundings:
    count = len(crowd.nodes)
    agents, actions = jnp.arange(count, dtype=jnp.int32), all_actions()
    ahead = take(neighbours.ravel(), NUM_DIRECTIONS * crowd.nodes + actions[:NUM_DIRECTIONS])
    cells = jnp.concatenate([crowd.nodes[None], ahead])
    allowed = (actions == WAIT) | (crowd.present & (cells != crowd.nodes))
    allowed = allowed if crowd.mask is None else allowed & crowd.mask

    # Renumbering once lets each round clear a board of 5N slots, and not one of the whole map.
    # A node's slot is the lowest `action * N + agent` that leads to it.
    numbers = actions * count + agents
    board = jnp.full(len(neighbours), INT32_MAX, jnp.int32)
    board = scatter(board, "min", cells, jnp.where(crowd.present, numbers, INT32_MAX))
    slots = jnp.where(allowed & (actions > WAIT), take(board, cells), agents)

    others = jnp.where(slots < count, slots, agents)
    wishes = closer(others, jnp.broadcast_to(crowd.nodes, others.shape))
    return Surroundings(
        cells, allowed, slots, others[UP:], others[UP:] != agents, wishes[WAIT], wishes[UP:]
    )


def all_actions() -> Array:
    """int32 [5, 1]: the action that each row stands for."""
    return jnp.arange(NUM_ACTIONS, dtype=jnp.int32)[:, None]


def lowest(table: Array) -> Array:
    """[N]: the minimum of each column, row by row, which fuses where a reduction would not."""
    least = table[0]
    for row in table[1:]:
        least = jnp.minimum(least, row)
    return least
