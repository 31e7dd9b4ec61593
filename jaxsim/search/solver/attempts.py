"""Large neighbourhood search: a few agents at a time are taken out of a plan and planned again.

Each core makes attempts on a copy of the plan. It enters one that succeeds in the shared plan,
unless that clashes with what other cores have entered meanwhile.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from jaxsim.grid.actions import NUM_DIRECTIONS
from jaxsim.search.native import (
    RANDOM_BITS,
    below,
    cell_of,
    col_of,
    exchange,
    hot,
    kept_on_disk,
    random_bits,
    row_of,
    tiny,
    unsigned,
    whole,
)
from jaxsim.search.solver.graph import Graph, gain, node_of
from jaxsim.search.solver.waves import NO_PATH, Board, is_crossed, is_held, quickest, toggle

LATENESS = 3  # the price of each step past the target, besides its cost
_MOST_MEMBERS = 8
# How much later a member may arrive than it did. Its goal stays reserved for the time after that,
# so the work of an attempt does not grow with the horizon.
_MOST_DELAY = 32
# The columns of `Copy.members`. A member is planned again between two times, and its cost cannot
# be less than `_LEAST`. The first member is the leader.
_AGENT, _SINCE, _UNTIL, _LEAST, _COST = range(5)
_LOCK, _CHANGES, STOP = range(3)


class Shared(NamedTuple):
    """The plan, and what it is for. All paths run on to the horizon T."""

    graph: Graph
    tables: Any  # uint8 [N, V]: distances to the goals
    distances: Any  # int64 [N]: those of the starts
    vanishes: bool
    paths: Any  # int32 [N, T + 1]
    costs: Any  # int64 [N]
    versions: Any  # int64 [N]: how often each path has changed
    flags: Any  # int64 [3]


class Copy(NamedTuple):
    board: Board
    paths: Any  # int32 [N, T + 1]
    by_time: Any  # int32 [T + 1, N]: the same
    costs: Any  # int64 [N]
    versions: Any  # int64 [N + 1], which are -1 before the first. The last is of the whole plan.
    spans: Any  # int64 [N, 3]: the agents that have changed, and between which times
    members: Any  # int64 [K, 5]
    fresh: Any  # int32 [K + 1, T + 1]: the members' new paths, and the leader's wish
    blocked: Any  # int64 [T + 1, 2]: a time, and the pose at which the wish meets someone then
    seed: Any


def new_copy(board: Board, paths: Any, seed: Any) -> Copy:
    agents, length = paths.shape
    counts = np.zeros(agents, np.int64), np.full(agents + 1, -1), np.zeros((agents, 3), np.int64)
    members = np.zeros((_MOST_MEMBERS, _COST + 1), np.int64)
    fresh, blocked = np.zeros((len(members) + 1, length), np.int32), np.zeros((length, 2), np.int64)
    return Copy(board, paths.copy(), paths.T.copy(), *counts, members, fresh, blocked, seed)


@kept_on_disk
def improve(shared: Shared, own: Copy, leaders: Any, heat: float, target: int) -> int:
    """Make an attempt for each of the `leaders`, until one core is through. How many were made?

    An attempt may raise the price by a random allowance, whose mean is `heat`.
    """
    for number in range(len(leaders)):
        if shared.flags[STOP]:
            return number
        if own.versions[-1] != shared.flags[_CHANGES]:
            _lock(shared)
            _catch_up(shared, own)
            exchange(shared.flags, 0)
        allowance = int(-heat * math.log((1 + random_bits(own.seed)) / 2**RANDOM_BITS))
        count = _choose(shared, own, _wish(shared, own, leaders[number]))
        _replan(shared, own, count, allowance, target)
    shared.flags[STOP] = 1
    return len(leaders)


@tiny
def _price(cost: int, target: int) -> Any:
    return cost + LATENESS * max(cost - target, 0)


@hot
def _wish(shared: Shared, own: Copy, leader: int) -> int:
    """Find a shortest way for the `leader`, from some point of its path. How often is it blocked?

    It keeps to the path where it can, and is otherwise random.
    """
    graph, path, wish, member = shared.graph, own.paths[leader], own.fresh[-1], own.members[0]
    cost, table = own.costs[leader], shared.tables[leader]
    since = below(own.seed, cost) if random_bits(own.seed) % 3 else 0
    member[_AGENT], member[_SINCE], member[_LEAST], wish[since] = leader, since, since, path[since]
    node, goal, count = node_of(graph, whole(path[since])), cell_of(whole(path[cost])), 0
    for time in range(since + 1, cost + 1):
        here = whole(wish[time - 1])
        if cell_of(here) != goal:
            chance, best, last, member[_LEAST] = random_bits(own.seed), -1, node, time
            for way in range(NUM_DIRECTIONS):
                there = whole(graph.after[last, way])
                if there < len(graph.poses) and gain(table, last, there) > 0:
                    rank = (graph.poses[there] == path[time]) << 7 | chance >> 7 * way & 127
                    if rank > best:
                        best, node = rank, there
        wish[time] = there = whole(graph.poses[node])
        if cell_of(there) != cell_of(whole(path[time])):
            is_met = is_held(own.board, time, there)
            if is_met or is_crossed(own.board, time, here, there):
                own.blocked[count, 0], own.blocked[count, 1] = time - 1 + is_met, there
                count += 1
    return count


@hot
def _choose(shared: Shared, own: Copy, blocks: int) -> int:
    """Add members: those that block the wish, and then those near it. How many are there?"""
    members, blocked, since = own.members, own.blocked, own.members[0, _SINCE]
    count, size = 1, min(2 + below(own.seed, whole(_MOST_MEMBERS - 1)), len(own.costs))
    while count < size:
        is_blocked = blocks > 0
        if is_blocked:
            pick, blocks = below(own.seed, blocks), blocks - 1
            time, pose = blocked[pick, 0], blocked[pick, 1]
            blocked[pick, 0], blocked[pick, 1] = blocked[blocks, 0], blocked[blocks, 1]
        else:
            time = since + below(own.seed, own.costs[members[0, _AGENT]] - since + 1)
            pose = whole(own.fresh[-1, time])
        members[count, _AGENT] = agent = _nearest(shared, own, time, pose)
        members[count, _SINCE], members[count, _LEAST], place = 0, shared.distances[agent], 0
        while members[place, _AGENT] != agent:
            place += 1
        if place == count:
            count += 1
        elif not is_blocked:
            size -= 1
    return count


@tiny
def _nearest(shared: Shared, own: Copy, time: int, pose: int) -> Any:
    """The agent that is nearest to `pose` at `time`, besides the leader and those that are gone."""
    poses, row, col, least = own.by_time[time], row_of(pose), col_of(pose), 2**62
    leader, gone = own.members[0, _AGENT], time if shared.vanishes else 0
    for agent in range(len(poses)):
        theirs = whole(poses[agent])
        is_out = (agent == leader) | (own.costs[agent] < gone)
        away = abs(row_of(theirs) - row) + abs(col_of(theirs) - col) + (is_out << 16)
        least = min(least, away << 32 | agent)
    return least & 2**32 - 1


@hot
def _replan(shared: Shared, own: Copy, count: int, allowance: int, target: int) -> None:
    """Plan the members in turn, and keep their paths if the price rises by at most `allowance`."""
    board, members, slack = own.board, own.members, allowance
    for place in range(count):
        members[place, _COST] = cost = own.costs[members[place, _AGENT]]
        slack += _price(cost, target) - _price(members[place, _LEAST], target)
    for place in range(count):
        member = members[place]
        latest = min(member[_LEAST] + slack, member[_COST] + _MOST_DELAY + allowance)
        member[_UNTIL] = min(latest, own.paths.shape[1] - 1)
        toggle(board, own.paths[member[_AGENT]], member[_SINCE], _end(shared, member))

    placed = 0
    while placed < count:
        member = members[placed]
        most = slack + _price(member[_LEAST], target)
        deadline = most - max(most - target, 0) + max(most - target, 0) // (LATENESS + 1)
        if not _place(shared, own, placed, min(deadline, member[_UNTIL])):
            break
        slack, placed = most - _price(member[_COST], target), placed + 1

    if placed < count or not _commit(shared, own, count):
        for place in range(count):
            member = members[place]
            if place < placed:
                toggle(board, own.fresh[place], member[_SINCE], _end(shared, member))
            member[_COST] = own.costs[member[_AGENT]]
            toggle(board, own.paths[member[_AGENT]], member[_SINCE], _end(shared, member))


@tiny
def _place(shared: Shared, own: Copy, place: int, deadline: int) -> Any:
    """Find a new path for one member and enter it on the board, if there is one in time."""
    board, member, path = own.board, own.members[place], own.fresh[place]
    guide, since, until = own.paths[member[_AGENT]], member[_SINCE], member[_UNTIL]
    goal, least = cell_of(whole(guide[until])), max(member[_LEAST], since + shared.vanishes)
    earliest = least if shared.vanishes else until + 1
    while earliest > least and (earliest - 1 == since or not is_held(board, earliest - 1, goal)):
        earliest -= 1
    if place == 0 and random_bits(own.seed) & 1:
        guide = own.fresh[-1]  # so that the window may cover another route
        for time in range(member[_COST], until):
            guide[time + 1] = goal
    arrival = quickest(board, guide, path, (since, earliest, deadline), goal, own.seed)
    if arrival != NO_PATH:
        for time in range(arrival, until):
            path[unsigned(time + 1)] = path[arrival]
        member[_COST] = arrival
        toggle(board, path, since, _end(shared, member))
    return arrival != NO_PATH


@tiny
def _end(shared: Shared, member: Any) -> Any:
    """The last time for which a member's path is taken out or entered."""
    return member[_COST] if shared.vanishes else member[_UNTIL]


@tiny
def _lock(shared: Shared) -> None:
    while exchange(shared.flags, 1):
        pass


@hot
def _commit(shared: Shared, own: Copy, count: int) -> bool:
    """Enter the members' new paths, which are on the board, in both plans, if they still fit."""
    _lock(shared)
    fits = True
    for place in range(count):
        agent = own.members[place, _AGENT]
        fits &= own.versions[agent] == shared.versions[agent]
    if fits and own.versions[-1] != shared.flags[_CHANGES]:
        fits = _catch_up(shared, own)
    for place in range(count if fits else 0):
        member, changes = own.members[place], False
        agent, cost, path = member[_AGENT], member[_COST], own.paths[member[_AGENT]]
        for time in range(member[_SINCE] + 1, member[_UNTIL] + 1):
            shared.paths[agent, time] = pose = own.fresh[place, time]
            if path[time] != pose:
                path[time] = own.by_time[time, agent] = pose
                changes = True
        goal = cell_of(whole(path[cost]))
        while not shared.vanishes and cost and cell_of(whole(path[cost - 1])) == goal:
            cost -= 1  # it was there before the part that was planned again
        if changes:
            own.costs[agent] = shared.costs[agent] = cost
            own.versions[agent] = shared.versions[agent] = shared.versions[agent] + 1
            own.versions[-1] = shared.flags[_CHANGES] = shared.flags[_CHANGES] + 1
    exchange(shared.flags, 0)
    return fits


@hot
def _catch_up(shared: Shared, own: Copy) -> bool:
    """Take over the paths that other cores have changed. Do they miss all that is on the board?"""
    count, horizon, fits = 0, own.paths.shape[1] - 1, True
    for agent in range(len(own.costs)):
        if own.versions[agent] == shared.versions[agent]:
            continue
        old, new, since, until = own.paths[agent], shared.paths[agent], 0, horizon
        if own.versions[agent] >= 0:
            until = max(own.costs[agent], shared.costs[agent])
            shorter = min(own.costs[agent], shared.costs[agent])
            while since < shorter and old[since + 1] == new[since + 1]:
                since += 1
            toggle(own.board, old, since, own.costs[agent] if shared.vanishes else until)
        own.spans[count, 0], own.spans[count, 1], own.spans[count, 2] = agent, since, until
        count += 1
    for place in range(count):
        agent, since, until = own.spans[place, 0], own.spans[place, 1], own.spans[place, 2]
        own.costs[agent], own.versions[agent] = shared.costs[agent], shared.versions[agent]
        path = own.paths[agent]
        for time in range(since + 1, until + 1):
            if path[time] != shared.paths[agent, time]:
                path[time] = own.by_time[time, agent] = shared.paths[agent, time]
        until = own.costs[agent] if shared.vanishes else until
        fits &= not toggle(own.board, path, since, until)
    own.versions[-1] = shared.flags[_CHANGES]
    return fits
