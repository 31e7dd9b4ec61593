"""A search through the joint states of all agents, for puzzles so small that those can be listed.

A joint state is a number with a digit for each agent. The digit is the agent's cell, or one more
than the last cell once the agent has settled on its goal for good. An agent pays for each step
until it settles, which makes the sum of the payments the sum of costs.
"""

import math
from collections.abc import Generator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsim.grid.actions import MOVES, NUM_ACTIONS

_MOST_STATES, _MOST_NUMBERS = 400_000, 2**24
_MOVES_AT_ONCE = 2**18
_NONE, _FAR = -1, 2**20

# It yields now and then, so that its caller can stop. It returns positions [T + 1, N, 2] or None.
Search = Generator[None, None, NDArray[np.int32] | None]


def is_listable(num_cells: int, num_agents: int) -> bool:
    small = num_agents * math.log2(num_cells + 1) <= math.log2(_MOST_NUMBERS)
    return small and num_agents > 1 and math.perm(num_cells, num_agents) <= _MOST_STATES


class _Layer(NamedTuple):
    """States that are reached at one time. All are [K]."""

    states: NDArray[np.int32]
    paid: NDArray[np.int32]
    parents: NDArray[np.int32]  # indices into the layer before


class _Limits(NamedTuple):
    """What a search that counts costs leaves out."""

    time_left: int  # after this step
    below: int  # the sum of costs


class Puzzle:
    def __init__(self, walls: NDArray[np.bool_], starts: Any, goals: Any) -> None:
        self._cells = np.argwhere(~walls).astype(np.int32)
        self._settled = count = len(self._cells)
        digit_at = np.full(np.add(walls.shape, 2), _NONE, np.int32)
        digit_at[*(self._cells + 1).T] = np.arange(count)
        ahead = np.stack([digit_at[*(self._cells + 1 + move).T] for move in MOVES[:NUM_ACTIONS]], 1)
        self._weights = (count + 1) ** np.arange(len(starts), dtype=np.int32)
        self._start = digit_at[*(starts + 1).T] @ self._weights

        # By agent and digit: the cell, the digits that may follow, and the distance to the goal.
        goals = digit_at[*(goals + 1).T]
        self._goal = goals @ self._weights
        self._cell_of = np.column_stack([np.tile(np.arange(count), (len(goals), 1)), goals])
        self._options = np.full((len(goals), count + 1, NUM_ACTIONS + 1), _NONE, np.int32)
        self._options[:, :count, :NUM_ACTIONS] = ahead
        self._options[np.arange(len(goals)), goals, -1] = self._options[:, count, -1] = count
        self._distances = np.where(self._cell_of == goals[:, None], 0, _FAR).astype(np.int32)
        for _ in range(count):
            nearest = np.where(ahead == _NONE, _FAR, self._distances[:, ahead]).min(axis=2)
            self._distances[:, :count] = np.minimum(self._distances[:, :count], nearest + 1)

    def quickest(self, latest: float = math.inf) -> Search:
        """A plan of the least makespan, if that is at most `latest`.

        Every step can be taken back, so it searches from both ends. Nobody settles or pays.
        """
        ends = [[_only(state)] for state in (self._start, self._goal)]
        least_paid = [self._unreached(layers[0]) for layers in ends]
        while len(ends[0]) + len(ends[1]) - 1 <= latest:
            end = int(len(ends[1][-1].states) < len(ends[0][-1].states))
            layer = yield from self._next_layer(ends[end][-1], least_paid[end], None)
            if not len(layer.states):
                break
            ends[end].append(layer)
            if len(met := np.intersect1d(ends[0][-1].states, ends[1][-1].states)):
                there, back = (_way_to(met[0], layers) for layers in ends)
                return self._positions(there + back[-2::-1])
        return None

    def cheapest(self, latest: int, below: int) -> Search:
        """The cheapest plan with a makespan of at most `latest`, if it costs less than `below`."""
        layers, way = [_only(self._start)], None
        least_paid = self._unreached(layers[0])
        all_settled = len(least_paid) - 1
        while len(layers[-1].states):
            limits = _Limits(latest - len(layers), below)
            layers.append((yield from self._next_layer(layers[-1], least_paid, limits)))
            if all_settled in layers[-1].states[-1:]:
                # In the last step, the last agents only settle.
                way, below = _way_to(all_settled, layers)[:-1], least_paid[all_settled]
        return None if way is None else self._positions(way)

    def _unreached(self, first: _Layer) -> NDArray[np.int32]:
        """By state, the least that has been paid to reach it, when only `first` is reached."""
        least_paid = np.full((self._settled + 1) ** len(self._weights), _FAR, np.int32)
        least_paid[first.states] = 0
        return least_paid

    def _next_layer(
        self, layer: _Layer, least_paid: NDArray[np.int32], limits: _Limits | None
    ) -> Generator[None, None, _Layer]:
        """In order, the states that one more step reaches more cheaply than any earlier one did."""
        at_once, found = max(_MOVES_AT_ONCE // 3 ** len(self._weights), 1), []
        for first in range(0, len(layer.states), at_once):
            parents = np.arange(first, min(first + at_once, len(layer.states)))
            step = self._steps(layer, parents, limits)
            found.append(_select(step, step.paid < least_paid[step.states]))
            np.minimum.at(least_paid, found[-1].states, found[-1].paid)
            yield
        layer = _Layer(*map(np.concatenate, zip(*found, strict=True)))
        layer = _select(layer, layer.paid == least_paid[layer.states])
        return _select(layer, np.unique(layer.states, return_index=True)[1])

    def _steps(self, layer: _Layer, parents: Any, limits: _Limits | None) -> _Layer:
        """The legal joint moves from some states. They are built up an agent at a time."""
        digits = self._digits(layer.states[parents])
        cells = np.take_along_axis(self._cell_of, digits, axis=1)
        distances = np.take_along_axis(self._distances, digits, axis=1)
        rows, states, paid = (
            np.arange(len(parents)),
            np.zeros(len(parents), np.int32),
            layer.paid[parents],
        )
        bounds = paid + distances.sum(axis=0)  # on the cost of any plan that goes on from there
        targets: list[Any] = []
        for agent, weight in enumerate(self._weights):
            options = self._options[agent, digits[agent, rows]]
            left, pays = self._distances[agent, options], options != self._settled
            bound = (bounds - distances[agent, rows])[:, None] + left + pays
            legal = options != _NONE
            if limits is None:
                legal &= pays
            else:
                legal &= (bound < limits.below) & (~pays | (left <= limits.time_left))
            index, choice = np.nonzero(legal)
            target, origin = self._cell_of[agent, options[index, choice]], cells[agent, rows[index]]
            clear = np.ones(len(index), bool)
            for other, taken in enumerate(each[index] for each in targets):
                clear &= (target != taken) & (
                    (origin != taken) | (target != cells[other, rows[index]])
                )
            index, choice = index[clear], choice[clear]
            targets = [*(each[index] for each in targets), target[clear]]
            rows, bounds = rows[index], bound[index, choice]
            states = states[index] + options[index, choice] * weight
            paid = paid[index] + pays[index, choice] * (limits is not None)
        return _Layer(states, paid, parents[rows])

    def _digits(self, states: NDArray[np.int32]) -> NDArray[np.int32]:
        """[N, K], from states [K]."""
        return states // self._weights[:, None] % (self._settled + 1)

    def _positions(self, states: list[int]) -> NDArray[np.int32]:
        cells = np.take_along_axis(self._cell_of, self._digits(np.array(states)), axis=1)
        positions: NDArray[np.int32] = self._cells[cells.T]
        return positions


def _only(state: int) -> _Layer:
    return _Layer(*np.array([[state], [0], [0]], np.int32))


def _select(layer: _Layer, which: Any) -> _Layer:
    return _Layer(*(field[which] for field in layer))


def _way_to(state: int, layers: list[_Layer]) -> list[int]:
    """The states from the first layer's to `state`, which is in the last."""
    index, states = layers[-1].states.searchsorted(state), []
    for layer in reversed(layers):
        states.append(int(layer.states[index]))
        index = layer.parents[index]
    return states[::-1]
