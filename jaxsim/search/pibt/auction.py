"""Rounds in which all agents bid for nodes at once, in place of PIBT's recursion.

A bid is a non-negative int32, with a priority in its high bits and a tier in all the others. So one
comparison goes by priority first, and then by the place in the chain of pushes that inherited it:

    top tier       an agent that has no action left, and so must stay
    top tier - 1   the agent whose priority it is
    lower tiers    one less for each push down the chain
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxsim.grid.actions import NUM_ACTIONS
from jaxsim.search.pibt.preferences import EMPTY_ORDER, first_action, without_first
from jaxsim.search.pibt.surroundings import Surroundings
from jaxsim.xla.indexing import pick, scatter, take
from jaxsim.xla.loops import Pace, settle

NO_BID = -1
_BID_BITS = 31
_MAX_ROUNDS = 256
# Both numbers divide `_MAX_ROUNDS`, so that every platform stops after the same round.
_PACE = Pace(ahead=8, per_test=8)


def _num_tiers(num_agents: int) -> int:
    return 1 << (_BID_BITS - num_agents.bit_length())


def opening_bids(priorities: Array) -> Array:
    """int32 [N]: each agent's own priority, in the tier below the top."""
    tiers = _num_tiers(len(priorities))
    return priorities * tiers + tiers - 2


def inherited(bids: Array) -> Array:
    """The bid of an agent that is pushed or pulled by one of `bids`."""
    return bids - 1


def _in_top_tier(bids: Array) -> Array:
    """`bids` [N], raised above all others of the same priority."""
    return bids | (_num_tiers(len(bids)) - 1)


class _Auction(NamedTuple):
    remaining: Array  # int32 [N]: the part of each agent's order that it has not given up
    bids: Array  # int32 [N]
    rounds: Array  # int32 []


def hold_auction(around: Surroundings, order: Array, bids: Array) -> Array:
    """Actions [N]. Each agent bids for the best that it has left, until a round changes nothing."""
    count = len(order)
    agents = jnp.arange(count, dtype=jnp.int32)

    def one_round(auction: _Auction) -> tuple[_Auction, Array]:
        remaining, bids, rounds = auction
        # An agent with no choice left stays. It outbids its own chain, but no higher priority.
        stuck = remaining == EMPTY_ORDER
        offers = jnp.where(stuck, _in_top_tier(bids), bids)
        wanted = pick(around.slots, first_action(remaining))
        highest = scatter(jnp.full(NUM_ACTIONS * count, NO_BID, jnp.int32), "max", wanted, offers)
        at_home = highest[:count]

        # An agent gives an action up if it is outbid, or if it would swap with a higher bidder.
        holder = jnp.where(wanted < count, wanted, agents)
        swaps = (take(wanted, holder) == agents) & (take(offers, holder) > offers)
        yields = ~stuck & ((take(highest, wanted) > offers) | swaps)

        # An agent whose node goes to a higher priority inherits that, and starts its list again.
        pushed = at_home > _in_top_tier(bids)
        remaining = jnp.where(pushed, order, jnp.where(yields, without_first(remaining), remaining))
        after = _Auction(remaining, jnp.where(pushed, inherited(at_home), bids), rounds + 1)
        return after, jnp.any(pushed | yields) & (after.rounds < _MAX_ROUNDS)

    return first_action(settle(one_round, _Auction(order, bids, jnp.int32(0)), _PACE).remaining)
