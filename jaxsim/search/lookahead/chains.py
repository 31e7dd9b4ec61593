"""Chains of pushes: PIBT's inheritance, with whole paths in place of moves. They suit open floors.

An attempt gives a delayed agent, its leader, a better path. Those whom that path meets are taken
out of the plan, and get new paths in turn. They may push others, but nobody who came before them.
The attempt is undone unless all find a path and their weighted loss has not risen, but for a
small allowance that lets the search out of local optima.
"""

from typing import Any

import numpy as np

from jaxsim.search.lookahead.board import NOBODY, hold, holders_of, met
from jaxsim.search.lookahead.problem import Problem
from jaxsim.search.lookahead.pushing_path import loss_of, pushing_path, room_for
from jaxsim.search.lookahead.settings import Settings
from jaxsim.search.native import compiled, kept_on_disk


@kept_on_disk
def push_in_chains(
    rng: Any,
    settings: Settings,
    problem: Problem,
    weights: Any,
    leaders: Any,
    plan: Any,
    effort: int,
) -> None:
    """Improve `plan` by about `effort` searches. `leaders` [M] are movable, the heaviest first."""
    holders, room = holders_of(problem, plan), room_for(rng, problem, plan.shape[1])
    firm, losses = ~problem.movable, np.zeros(len(plan))
    for agent in leaders:
        losses[agent] = loss_of(settings, problem, agent, plan[agent])
    # The last member that may push can meet two agents at each time.
    members = np.zeros(settings.most_pushed + 2 * plan.shape[1], np.int64)
    paths, new_losses = np.zeros((len(members), plan.shape[1]), np.int32), np.zeros(len(members))

    attempts = searches = 0
    while searches < effort:
        leader = _leader(rng, leaders, attempts, weights, losses)
        attempts, searches = attempts + 1, searches + 1
        if losses[leader] == 0:
            continue
        allowance = settings.heat * (1 - searches / effort) * rng.standard_exponential()
        gain = weights[leader] * (losses[leader] + allowance + 1e-6)
        price = settings.highest_price * (0.1 + 0.9 * rng.random())
        members[0], size, placed = leader, 1, 0
        hold(holders, plan[leader], NOBODY)
        while placed < size:
            agent, path = members[placed], paths[placed]
            path[0], most_loss = plan[agent, 0], gain / weights[agent]
            is_full, surcharge = size >= settings.most_pushed, settings.member_price * (size - 1)
            terms = np.inf if is_full else price + surcharge, most_loss, int(1024 * rng.random())
            loss = pushing_path(settings, problem, holders, firm, room, agent, path, *terms)
            if loss == np.inf:
                break
            before = size
            size = _add_pushed(holders, path, members, size)
            for other in members[before:size]:
                hold(holders, plan[other], NOBODY)
                gain += weights[other] * losses[other]
            hold(holders, path, agent)
            gain -= weights[agent] * loss
            firm[agent], new_losses[placed], placed = True, loss, placed + 1

        searches += min(placed, size - 1)
        for place in range(placed):
            agent = members[place]
            firm[agent] = False
            hold(holders, paths[place], NOBODY)
            if placed == size:
                plan[agent], losses[agent] = paths[place], new_losses[place]
        for agent in members[:size]:
            hold(holders, plan[agent], agent)


@compiled
def _leader(rng: Any, leaders: Any, attempt: int, weights: Any, losses: Any) -> Any:
    """Each agent leads once. After that, the leader is the needier of two that are drawn."""
    if attempt < len(leaders):
        return leaders[attempt]
    one = leaders[int(rng.random() * len(leaders))]
    other = leaders[int(rng.random() * len(leaders))]
    return other if weights[other] * losses[other] > weights[one] * losses[one] else one


@compiled
def _add_pushed(holders: Any, path: Any, members: Any, size: int) -> int:
    """Add those whom `path` meets to the first `size` of `members`, and give their new number."""
    for time in range(1, len(path)):
        for other in met(holders, time, path[time - 1], path[time]):
            if other != NOBODY and other not in members[:size]:
                members[size], size = other, size + 1
    return size
