"""The rule that gives a contested cell to the agent with the longest queue behind it."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxsim.grid.boards import BLANK, Board, with_board
from jaxsim.grid.planes import holders
from jaxsim.xla.indexing import scatter, take
from jaxsim.xla.loops import Pace, settle

_NOBODY = BLANK["min"]
_MOST_ROUNDS_AHEAD = 5


class _Count(NamedTuple):
    """What is known of the queues, up to `reach` places along them."""

    behind: Array  # int32 [N]: the length of the longest queue behind each agent, below `reach`
    ahead: Array  # int32 [N]: the agent that is `reach` places further on, or `_NOBODY`
    reach: Array  # int32 []


def with_longest_queues(
    cells: Array, targets: Array, present: Array, moving: Array, num_cells: int
) -> Array:
    """bool [N]: those of the `moving` agents for whose target no rival has a longer queue."""
    shape = {"num_cells": num_cells, "num_agents": len(cells)}
    ahead = with_board(holders, "min", cells, targets, present, **shape)
    behind = _queue_lengths(jnp.where(moving, ahead, _NOBODY))
    return with_board(_unbeaten, "min", targets, moving, behind, **shape)


def _unbeaten(board: Board, targets: Array, moving: Array, behind: Array) -> Array:
    return moving & (board.put(targets, jnp.where(moving, -behind, _NOBODY)).at(targets) == -behind)


def _queue_lengths(ahead: Array) -> Array:
    """int32 [N]: the longest queue behind each agent, given whom each waits for [N].

    Each round doubles the reach (pointer jumping). The queue behind a member of a ring has no end,
    so it comes out longer than that of any agent who would join the ring.
    """
    agents = jnp.arange(len(ahead), dtype=jnp.int32)

    def or_self(ahead: Array) -> Array:
        return jnp.where(ahead == _NOBODY, agents, ahead)

    def one_round(count: _Count) -> tuple[_Count, Array]:
        leaders = or_self(count.ahead)
        told = jnp.where(count.ahead == _NOBODY, 0, count.behind + count.reach)
        behind, ahead = scatter(count.behind, "max", leaders, told), take(count.ahead, leaders)
        reach = 2 * count.reach
        return _Count(behind, ahead, reach), jnp.any(ahead != _NOBODY) & (reach < len(agents))

    # Two agents that would swap both stay. That is common, and as a ring it would take all rounds.
    ahead = jnp.where(take(ahead, or_self(ahead)) == agents, _NOBODY, ahead)
    pace = Pace(ahead=min(len(agents).bit_length(), _MOST_ROUNDS_AHEAD), per_test=2)
    return settle(one_round, _Count(jnp.zeros_like(agents), ahead, jnp.int32(1)), pace).behind
