"""One step of PIBT with swaps (Okumura et al., 2022; Okumura, 2023), for agents that step freely.

An agent takes the best free node next to it, and pushes whoever stands there. If that one has
nowhere to go, the agent tries its next best.
"""

from typing import Any, NamedTuple

import numpy as np

from jaxsim.grid.actions import NUM_ACTIONS, NUM_DIRECTIONS
from jaxsim.search.native import RANDOM_BITS, hot, random_bits, tiny, whole
from jaxsim.search.solver.graph import gain

NOBODY = -1
CHANCES = 1024  # what `unrest` is counted in
# The columns of `Crowd.chain`, after an agent's choices.
_AGENT, _TRIED, _PULLED = range(NUM_ACTIONS, NUM_ACTIONS + 3)
_NODE_BITS = 32  # a choice is sorted as one number, with its rank above its node


class Crowd(NamedTuple):
    around: Any  # int32 [V, 4]: each node's neighbours, or V
    tables: Any  # uint8 [N, V]: distances to the goals
    goals: Any  # int32 [N]
    here: Any  # int32 [N]: the agents' nodes
    there: Any  # int32 [N]: their next nodes, or `NOBODY` until they have chosen
    holders: Any  # int32 [V + 1]: who is on each node
    claims: Any  # int32 [V + 1]: who goes there next. Node V is always claimed.
    chain: Any  # int64 [N, 8]: the agents that are pushing each other, in place of a recursion
    seed: Any


def new_crowd(around: Any, tables: Any, goals: Any, seed: Any) -> Crowd:
    here, there = np.empty((2, len(goals)), np.int32)
    holders, claims = np.full((2, len(around) + 1), NOBODY, np.int32)
    claims[-1] = 0
    chain = np.empty((len(goals), _PULLED + 1), np.int64)
    return Crowd(around, tables, goals, here, there, holders, claims, chain, seed)


@tiny
def is_open(crowd: Crowd, agent: int, node: int) -> Any:
    """Whether going to `node` is neither a collision nor a swap with those who have chosen."""
    holder = crowd.holders[node]
    swaps = holder != NOBODY and holder != agent and crowd.there[holder] == crowd.here[agent]
    return crowd.claims[node] == NOBODY and not swaps


@tiny
def claim(crowd: Crowd, agent: int, node: int) -> None:
    crowd.claims[node], crowd.there[agent] = agent, node


@hot
def push(crowd: Crowd, first: int, unrest: int) -> bool:
    """Let `first` choose, and all whom it pushes. False if it can neither go nor stay."""
    chain, depth, pushed = crowd.chain, 0, first
    while depth >= 0:
        link = chain[depth]
        if pushed != NOBODY:
            _rank_choices(crowd, pushed, link, unrest)
        agent, pushed = link[_AGENT], NOBODY
        while link[_TRIED] < NUM_ACTIONS and not is_open(crowd, agent, link[link[_TRIED]]):
            link[_TRIED] += 1
        if link[_TRIED] == NUM_ACTIONS:
            claim(crowd, agent, whole(crowd.here[agent]))  # and its pusher must try another
            depth -= 1
            continue
        node = link[link[_TRIED]]
        link[_TRIED] += 1
        claim(crowd, agent, node)
        holder = crowd.holders[node]
        if holder != NOBODY and crowd.there[holder] == NOBODY:
            depth, pushed = depth + 1, whole(holder)
            continue
        for place in range(depth, -1, -1):
            pulled, left = chain[place, _PULLED], whole(crowd.here[chain[place, _AGENT]])
            waits = pulled != NOBODY and chain[place, _TRIED] == 1 and crowd.there[pulled] == NOBODY
            if waits and crowd.claims[left] == NOBODY:
                claim(crowd, pulled, left)
        return True
    return False


@tiny
def _rank_choices(crowd: Crowd, agent: int, link: Any, unrest: int) -> None:
    """Nearer nodes first, then those that hinder fewer neighbours, and then by chance."""
    here, table, nowhere = whole(crowd.here[agent]), crowd.tables[agent], len(crowd.around)
    chance = random_bits(crowd.seed)
    is_restless = unrest > 0 and random_bits(crowd.seed) * CHANCES >> RANDOM_BITS < unrest
    count = 0
    for way in range(NUM_ACTIONS):
        node = whole(crowd.around[here, way]) if way < NUM_DIRECTIONS else here
        link[way] = nowhere
        if node == nowhere:
            continue
        rank = 0 if is_restless else (1 - gain(table, here, node)) * NUM_ACTIONS
        if node != here:
            for side in range(NUM_DIRECTIONS):
                beside = crowd.around[here, side]
                other = crowd.holders[beside]
                if other != NOBODY and beside != node:
                    rank += gain(crowd.tables[other], here, node) > 0
        choice, place = (rank << 6 | chance >> 6 * way & 63) << _NODE_BITS | node, count
        while place and link[place - 1] > choice:
            link[place], place = link[place - 1], place - 1
        link[place], count = choice, count + 1
    for place in range(count):
        link[place] &= (1 << _NODE_BITS) - 1
    link[_AGENT], link[_TRIED] = agent, 0
    link[_PULLED] = NOBODY if link[0] == here else _partner(crowd, agent, link[0])
    if link[_PULLED] != NOBODY:  # it backs away, and pulls its partner to where they can pass
        for place in range(count // 2):
            link[place], link[count - 1 - place] = link[count - 1 - place], link[place]


@hot
def _partner(crowd: Crowd, agent: int, best: int) -> Any:
    """Who is in the wrong order with `agent` for the corridor at `best`, if they can change it."""
    here = whole(crowd.here[agent])
    if _way_on(crowd, here, best) == _JUNCTION:
        return NOBODY
    partner = whole(crowd.holders[best])
    is_stuck = partner != NOBODY and crowd.there[partner] == NOBODY
    if not (is_stuck and _must_swap(crowd, agent, partner, here, best)):
        partner = NOBODY
        for way in range(NUM_DIRECTIONS):
            follower = whole(crowd.holders[crowd.around[here, way]])
            is_behind = follower != NOBODY and crowd.around[here, way] != best
            if is_behind and _must_swap(crowd, follower, agent, here, best):
                partner = follower
    behind, ahead = best, here
    while partner != NOBODY and ahead >= 0 and ahead != best:
        behind, ahead = ahead, _way_on(crowd, behind, ahead)
    return partner if ahead == _JUNCTION else NOBODY


@hot
def _must_swap(crowd: Crowd, pusher: int, pushed: int, behind: int, ahead: int) -> Any:
    """Whether pushing along the corridor ends with the two still in each other's way."""
    while gain(crowd.tables[pusher], behind, ahead) > 0:
        further = _way_on(crowd, behind, ahead)
        if further == _JUNCTION:
            return False
        if further == _DEAD_END:
            break
        behind, ahead = ahead, further
    insists = behind == crowd.goals[pusher] or gain(crowd.tables[pusher], behind, ahead) > 0
    return insists and gain(crowd.tables[pushed], ahead, behind) > 0


_JUNCTION, _DEAD_END = -1, -2


@hot
def _way_on(crowd: Crowd, behind: int, node: int) -> Any:
    """The one node that follows in a corridor. A niche whose agent is at home counts as a wall."""
    found, nowhere = _DEAD_END, len(crowd.around)
    for way in range(NUM_DIRECTIONS):
        there = whole(crowd.around[node, way])
        if there in (behind, nowhere):
            continue
        holder, exits = crowd.holders[there], NUM_DIRECTIONS
        if holder != NOBODY and crowd.goals[holder] == there:
            for side in range(NUM_DIRECTIONS):
                exits -= crowd.around[there, side] == nowhere
        if exits > 1:
            found = there if found == _DEAD_END else _JUNCTION
    return found
