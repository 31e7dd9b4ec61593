"""How each agent ranks its actions. Packed integers make that a few comparisons, with no sort.

A score is an int32, and the lowest is the best. From its highest field to its lowest:

    bit 30       set if the action is not allowed
    bit 28       set if it is a last resort
    bits 25-27   progress: 0 if it leads closer, 1 for the wait, 2 if it leads farther. With
                 costs on moves, it is the number of actions that lose less.
    bits 20-24   the trouble that it makes for neighbours
    bits 3-18    chance
    bits 0-2     the action itself, so an agent's scores all differ, and the lowest names its action

An order is an int32 that lists an agent's allowed actions, with the best in the lowest bits. Each
entry is three bits that hold the action plus 1, so zeros end the list.
"""

import jax.numpy as jnp
from jax import Array

from jaxsim.bits.bitsets import WORD_BITS, has_bit, lacks_bit, without_bit
from jaxsim.bits.random import bits
from jaxsim.grid.actions import NUM_ACTIONS, NUM_DIRECTIONS, UP, WAIT, opposite
from jaxsim.search.pibt.surroundings import Surroundings, all_actions, lowest
from jaxsim.xla.indexing import take

_ACTION_BITS, _CHANCE_BITS, _TROUBLE_BITS = 3, 16, 5
_ACTION_MASK = (1 << _ACTION_BITS) - 1
_ONE_RANK = 1 << _ACTION_BITS  # the least change to a score that keeps its action
_DEMERIT_SHIFT = 20  # progress and trouble together are an action's demerit
_LAST_RESORT, _SHUT = 1 << 28, 1 << 30

_CLOSER, _WAITING, _FARTHER = (progress << _TROUBLE_BITS for progress in range(3))
# The trouble of hindering one neighbour, and of pushing one.
_HINDRANCE, _PUSH, _RELUCTANT_PUSH = 2, 1, 4

EMPTY_ORDER = 0


def score_actions(
    seed: Array,
    around: Surroundings,
    restless: Array,
    careless: Array | bool = False,
    losses: Array | None = None,
) -> Array:
    """int32 [5, N]: PIBT's own scores. Agents that are `restless` [N] go by chance alone.

    The others prefer the actions that lead closer or, with `losses` [5, N], those that lose least.
    Among equal ones they avoid trouble, unless they are `careless` [N].
    """
    count = len(around.wishes)
    chance = bits(seed, NUM_ACTIONS * jnp.arange(count) + jnp.arange(NUM_ACTIONS)[:, None])
    demerit = jnp.where(restless, 0, _demerits(around, careless, losses))
    actions = all_actions()
    scores = (
        (demerit << _DEMERIT_SHIFT)
        + ((chance >> (WORD_BITS - _CHANCE_BITS)).astype(jnp.int32) << _ACTION_BITS)
        + actions
    )
    return jnp.where(around.allowed, scores, _SHUT + actions)


def scores_by_liking(around: Surroundings, liking: Array) -> Array:
    """int32 [5, N]: scores that put the actions of higher `liking` [5, N] first."""
    scores = (_places(-liking) << _DEMERIT_SHIFT) + all_actions()
    return jnp.where(around.allowed, scores, _SHUT + all_actions())


def _places(values: Array) -> Array:
    """int32 [5, N]: how many of an agent's `values` [5, N] are lower than each."""
    return jnp.asarray(sum((other < values).astype(jnp.int32) for other in values))


def _demerits(around: Surroundings, careless: Array | bool, losses: Array | None) -> Array:
    """int32 [5, N]: the progress and the trouble of each action.

    A move makes trouble by hindering neighbours who would like to go that way themselves
    ("Lightweight and Effective Preference Construction in PIBT", Okumura and Nagai), and by
    pushing: most of all an agent that rests on its goal, or whose only way is this agent's node.
    """
    plans = take(around.wishes, around.others)
    places = None if losses is None else _places(losses) << _TROUBLE_BITS
    rows = [jnp.full(len(around.wishes), _WAITING, jnp.int32) if places is None else places[WAIT]]
    for way in range(NUM_DIRECTIONS):
        hindered = around.adjacent & has_bit(around.their_wishes, way)
        sides = [side for side in range(NUM_DIRECTIONS) if side != way]
        num_hindered = sum(hindered[side].astype(jnp.int32) for side in sides)
        reluctant = without_bit(plans[way], opposite(way)) == 0
        push = jnp.where(around.adjacent[way], jnp.where(reluctant, _RELUCTANT_PUSH, _PUSH), 0)
        progress = jnp.where(lacks_bit(around.wishes, way), _FARTHER, _CLOSER)
        progress = progress if places is None else places[UP + way]
        rows.append(progress + jnp.where(careless, 0, _HINDRANCE * num_hindered + push))
    return jnp.stack(rows)


def best_action(scores: Array) -> Array:
    """int32 [N]: the action with the lowest of `scores` [5, N]."""
    return lowest(scores) & _ACTION_MASK


def reversed_scores(scores: Array, actions: Array) -> Array:
    """Scores that rank the allowed `actions` from the worst to the best, all below `_SHUT`."""
    highest_allowed, rank = _SHUT - _ONE_RANK, scores & ~_ACTION_MASK
    return highest_allowed - rank + actions


def preferring(actions: Array, scores: Array) -> Array:
    """`scores` [5, N], in which all but the `actions` [5, N] are last resorts."""
    return scores | jnp.where(actions, 0, _LAST_RESORT)


def unbeatable_scores(actions: Array) -> Array:
    """Scores for `actions` that are negative, and so better than any other."""
    return actions - _ONE_RANK


def order_of(scores: Array) -> Array:
    """int32 [N]: each agent's order, from `scores` [5, N]."""
    order = jnp.zeros_like(scores[0])
    for action, score in enumerate(scores):
        place = sum((other < score).astype(jnp.int32) for other in scores)
        order |= jnp.where(score < _SHUT, (action + 1) << (_ACTION_BITS * place), 0)
    return order


def first_action(order: Array) -> Array:
    """The best action of an order, or the wait if it is empty."""
    return jnp.maximum((order & _ACTION_MASK) - 1, WAIT)


def without_first(order: Array) -> Array:
    return order >> _ACTION_BITS
