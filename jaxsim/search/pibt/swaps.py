"""Two agents that are in the wrong order for a corridor which holds the goal of one.

The one outside backs away to a junction and pulls the other along ("Improving LaCAM for Scalable
Eventually Optimal Multi-Agent Pathfinding", Okumura).
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxsim.bits.bitsets import has_bit, lacks_bit
from jaxsim.grid.actions import NUM_DIRECTIONS, WAIT, direction_of, opposite
from jaxsim.search.pibt.auction import NO_BID, inherited, opening_bids
from jaxsim.search.pibt.corridors import JUNCTION, Roads
from jaxsim.search.pibt.preferences import best_action, reversed_scores, unbeatable_scores
from jaxsim.search.pibt.surroundings import Crowd, Surroundings, all_actions, lowest
from jaxsim.xla.indexing import pick, take

_NOBODY = -1


class _Retreats(NamedTuple):
    blocker: Array  # int32 [N]: the agent that each one's best move runs into, or itself
    pulls: Array  # bool [N]: backs away, and pulls its blocker out of the corridor
    gives_way: Array  # bool [N]: steps aside for a follower whose goal lies deeper than its own


def plan_swaps(
    roads: Roads, crowd: Crowd, around: Surroundings, scores: Array, own: Array, lifelong: bool
) -> tuple[Array, Array]:
    """New scores [5, N], and each agent's first bid [N]. Retreats go by PIBT's `own` scores."""
    agents = jnp.arange(len(crowd.nodes), dtype=jnp.int32)
    blocker, pulls, gives_way = _find_retreats(roads, crowd, around, best_action(scores), lifelong)

    # An agent backs away by preferring the actions that it liked least.
    actions = all_actions()
    backwards = reversed_scores(own, actions)
    scores = jnp.where((pulls | gives_way) & around.allowed, backwards, scores)

    # An agent that is pulled follows the highest bidder that pulls it, and inherits that bid.
    bids = opening_bids(crowd.priorities)
    pulled = take(jnp.where(pulls, blocker, _NOBODY), around.others) == agents
    offers = jnp.where(pulled, inherited(take(bids, around.others)), NO_BID)
    best_offer = -lowest(-offers)
    follows = jnp.concatenate([jnp.zeros_like(pulled[:1]), pulled & (offers == best_offer)])
    scores = jnp.where(follows, unbeatable_scores(actions), scores)
    return scores, jnp.maximum(bids, best_offer)


def _find_retreats(
    roads: Roads, crowd: Crowd, around: Surroundings, best: Array, lifelong: bool
) -> _Retreats:
    """Who must back away from its `best` [N] action. Depths count from where that action leads."""
    way = jnp.maximum(direction_of(best), 0)
    entrance = pick(around.cells, best)
    corridor, along = take(roads.corridor, entrance), take(roads.along, entrance)
    goal_corridor, goal_along = take(roads.corridor, crowd.goals), take(roads.along, crowd.goals)
    depth = jnp.abs(goal_along - along)
    # Only an agent that heads into its goal's corridor, with a junction behind it, can retreat.
    entering = (best > WAIT) & has_bit(around.wishes, way) & (corridor != JUNCTION)
    entering &= (goal_corridor == corridor) & has_bit(take(roads.can_retreat, crowd.nodes), way)

    their_depth = jnp.abs(take(goal_along, around.others) - along)
    stops_inside = around.adjacent & (take(goal_corridor, around.others) == corridor)
    blocker = pick(around.others, way)
    their_wishes = take(around.wishes, blocker)
    # An idle agent's goal is wherever it stands, which may be on this one's.
    stops_before = their_depth < depth + (their_wishes == 0)
    in_the_way = has_bit(their_wishes, opposite(way)) | pick(stops_inside & stops_before, way)
    if lifelong:  # an idle agent need not come back, so it can be pushed out at the far end
        is_dead_end = lacks_bit(take(roads.can_retreat, entrance), opposite(way))
        in_the_way &= (their_wishes > 0) | is_dead_end
    pulls = entering & in_the_way & (take(crowd.priorities, blocker) < crowd.priorities)

    followers = stops_inside & (their_depth > depth) & has_bit(around.their_wishes, way)
    directions = jnp.arange(NUM_DIRECTIONS, dtype=jnp.int32)[:, None]
    gives_way = entering & (followers & (directions != way)).any(axis=0)
    return _Retreats(blocker, pulls, gives_way)
