"""Nudges: new last steps for a row of agents, each of whom pushes the next. They suit crowds.

This follows EPIBT (arXiv 2511.09193). An agent's few possible tails are listed, and
ranked by where they end. An attempt gives its leader a better one. If that meets exactly one other
agent, the other chooses in turn, depth first. A row ends in a gap, or in the cell that its leader
leaves, which is how a packed floor moves.
"""

import functools
import itertools
from typing import Any, NamedTuple

import numpy as np

from jaxsim.search.costs import poses
from jaxsim.search.lookahead.board import NOBODY, dawdling, further, hold, holders_of, met
from jaxsim.search.lookahead.problem import Problem
from jaxsim.search.lookahead.settings import SHUT, STEP, Settings
from jaxsim.search.native import cell_of, col_of, compiled, inlined, kept_on_disk, layer_of, row_of

_BLOCKED = -2


class Tails(NamedTuple):
    """The sequences of D actions that end in different poses, or pass different cells."""

    actions: Any  # int64 [M, D]
    routes: Any  # int64 [M]: a number that those which pass the same cells share


@functools.cache
def tails_of(steps: tuple[tuple[int, ...], ...], depth: int) -> Tails:
    """`steps` are those of `Problem`. Of sequences that differ in when they turn, one stays."""
    found: dict[Any, tuple[int, ...]] = {}
    routes: dict[Any, int] = {}
    # Those that turn early come first, since a wait is the first action.
    for actions in itertools.product(range(len(steps[0]))[::-1], repeat=depth):
        path: list[Any] = [0]
        for action in actions:
            path.append(path[-1] + steps[poses.layer_of(path[-1])][action])
        route = routes.setdefault(tuple(map(poses.cell_of, path)), len(routes))
        found.setdefault((route, path[-1]), actions)
    return Tails(np.array(list(found.values())), np.array([route for route, _ in found]))


@kept_on_disk
def nudge(
    rng: Any,
    settings: Settings,
    problem: Problem,
    weights: Any,
    leaders: Any,
    plan: Any,
    tails: Tails,
    effort: int,
) -> None:
    """Improve `plan` by `effort` attempts. `leaders` [M] are movable, the heaviest first."""
    depth, count = tails.actions.shape[1], tails.routes.max() + 1
    held = plan[:, -1 - depth :].copy()
    holders, firm = holders_of(problem, held), ~problem.movable
    options = np.zeros((len(plan), count, depth + 1), np.int32)
    losses, now = np.zeros((len(plan), count)), np.zeros(len(plan))
    for agent in leaders:
        now[agent] = _rank(rng, problem, agent, plan[agent], tails, options[agent], losses[agent])
    # For each place in the row: who it is, which option it tries, and what may still be lost.
    members, choices = np.zeros((2, settings.most_nudged + 1), np.int64)
    gains = np.zeros(len(members))

    for attempt in range(effort):
        leader = leaders[attempt if attempt < len(leaders) else int(rng.random() * len(leaders))]
        if now[leader] <= 0:
            continue
        allowance = settings.heat * (1 - attempt / effort) * rng.standard_exponential()
        place, pushes, skipping = 0, 0, settings.skipping * rng.random() ** 2
        members[0], choices[0], gains[0] = leader, -1, weights[leader] * (now[leader] + allowance)
        firm[leader] = True
        hold(holders, held[leader], NOBODY)
        while place >= 0:
            choices[place] += 1
            agent, choice = members[place], choices[place]
            loss = losses[agent, choice] if choice < count else np.inf
            gain = gains[place] - weights[agent] * loss
            if gain < 0 or pushes >= settings.most_nudged or (place == 0 and loss >= now[leader]):
                # It has no option left, so whoever pushed it takes that back and tries its next.
                place, firm[agent] = place - 1, False
                if place >= 0:
                    hold(holders, options[members[place], choices[place]], NOBODY)
                hold(holders, held[agent], agent)
                continue
            other = _only_one_met(holders, firm, options[agent, choice])
            if other == _BLOCKED or (other != NOBODY and rng.random() < skipping):
                continue
            if other != NOBODY:
                hold(holders, held[other], NOBODY)
            hold(holders, options[agent, choice], agent)
            if other == NOBODY:
                for each in range(place + 1):
                    agent, choice = members[each], choices[each]
                    held[agent], now[agent] = options[agent, choice], losses[agent, choice]
                    firm[agent] = False
                break
            place, pushes, firm[other] = place + 1, pushes + 1, True
            members[place], choices[place] = other, -1
            gains[place] = gain + weights[other] * now[other]
    plan[:, -1 - depth :] = held


@compiled
def _only_one_met(holders: Any, firm: Any, path: Any) -> int:
    """The agent that `path` meets, `NOBODY`, or `_BLOCKED` if it meets a firm one or several."""
    found = NOBODY
    for time in range(1, len(path)):
        for other in met(holders, time, path[time - 1], path[time]):
            if other != NOBODY:
                if firm[other] or (found != NOBODY and found != other):
                    return _BLOCKED
                found = other
    return found


@compiled
def _rank(
    rng: Any, problem: Problem, agent: int, path: Any, tails: Tails, options: Any, losses: Any
) -> float:
    """Fill in each route's best tail and its loss, from the least, and give that of `path`."""
    depth = tails.actions.shape[1]
    is_whole, tail = len(path) == depth + 1, path[-1 - depth :].copy()
    has_arrived = False
    for pose in path[1:-depth]:
        has_arrived |= problem.goes_on[agent] and cell_of(pose) == problem.goals[agent]
    present = _tail_loss(problem, agent, tail, has_arrived)
    present += is_whole * dawdling(problem, agent, path)
    losses[:] = np.inf
    for number in range(len(tails.actions)):
        actions, route = tails.actions[number], tails.routes[number]
        is_allowed = not is_whole or problem.allowed[agent, actions[0]]
        if not (is_allowed and _drive(problem, actions, tail)):
            continue
        loss = _tail_loss(problem, agent, tail, has_arrived)
        if loss < losses[route]:
            losses[route] = loss
            for time in range(depth + 1):
                options[route, time] = tail[time]
    order = np.argsort(losses + rng.random(len(losses)) / 1000)
    least = min(losses.min(), present)
    options[:], losses[:] = options[order], losses[order] - least
    return float(present - least)


@inlined
def _drive(problem: Problem, actions: Any, tail: Any) -> bool:
    """Fill in `tail` [D + 1] from its first pose, unless a move of `actions` [D] is shut."""
    for time in range(len(actions)):
        here, how = tail[time], (layer_of(tail[time]), actions[time])
        if problem.tolls[problem.moves[how], row_of(here), col_of(here)] >= SHUT:
            return False
        tail[time + 1] = here + problem.steps[how]
    return True


@inlined
def _tail_loss(problem: Problem, agent: int, tail: Any, has_arrived: bool) -> float:
    """The steps until it arrives or ends, and its distance then. Its moves are not charged."""
    goal, goes_on, loss, last = problem.goals[agent], problem.goes_on[agent], 0.0, tail[0]
    for time in range(1, len(tail)):
        on_goal = cell_of(tail[time]) == goal
        if has_arrived:
            loss += on_goal / 2  # it will soon be off again
        else:
            loss += 0 if on_goal and cell_of(last) == goal and not goes_on else STEP
            last, has_arrived = tail[time], on_goal and goes_on
    return float(loss + further(problem.further[agent], problem.corners[agent], last))
