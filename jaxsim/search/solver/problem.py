"""One scenario, and what the solver has found out about it."""

import dataclasses
import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsim.scenarios.scenario import first_repeat
from jaxsim.search.costs.poses import cell_of, pack
from jaxsim.search.solver.budget import Budget, Turn
from jaxsim.search.solver.graph import UNREACHABLE, Graph, graph_of, measure

_NODES_PER_CALL = 2**22  # between two looks at the clock


class Paths(NamedTuple):
    poses: NDArray[np.int32]  # [T + 1, N], which end with the last arrival
    costs: NDArray[np.int64]  # [N]


@dataclasses.dataclass
class Problem:
    """Its arrays have no padding."""

    walls: NDArray[np.bool_]  # [H, W]
    starts: NDArray[np.int32]  # [N, 2]
    goals: NDArray[np.int32]  # [N, 2]
    layers: NDArray[np.int32] | None  # [N]: the directions that robots face at first
    agents: NDArray[np.intp]  # [N]: each one's slot in the user's scenario
    vanishes: bool
    by_makespan: bool
    budget: Budget
    rng: np.random.Generator
    distances: NDArray[np.int32] | None = None  # [N], once they are known
    tables: dict[bool, NDArray[np.uint8]] = dataclasses.field(default_factory=dict)  # by `turns`
    best: Paths | None = None
    history: list[tuple[float, int]] = dataclasses.field(default_factory=list)
    is_searched: bool = False  # so `best` is the best there is, or there is no plan
    iterations: int = 0

    @property
    def turns(self) -> bool:
        return self.layers is not None

    @functools.cached_property
    def cells(self) -> Graph:
        return graph_of(self.walls, turns=False)

    @functools.cached_property
    def graph(self) -> Graph:
        return graph_of(self.walls, turns=True) if self.turns else self.cells

    @property
    def first_poses(self) -> NDArray[np.int32]:
        first: NDArray[np.int32] = pack(*self.starts.T)
        return first if self.layers is None else first + self.layers

    @property
    def table_bytes(self) -> int:
        return len(self.starts) * int(np.count_nonzero(~self.walls)) * (5 if self.turns else 1)

    def tables_for(self, turns: bool, turn: Turn) -> NDArray[np.uint8] | None:
        """The agents' distances to their goals, [N, V]. None if the time runs out."""
        if turns in self.tables:
            return self.tables[turns]
        graph, count = self.graph if turns else self.cells, len(self.starts)
        starts = graph.nodes(self.starts, self.layers if turns else 0)
        tables, lengths = np.empty((count, len(graph.poses)), np.uint8), np.empty(count, np.int32)
        arrays = starts, graph.nodes(self.goals), tables, lengths
        size = max(min(_NODES_PER_CALL // len(graph.poses), -(-count // turn.cores)), 1)

        def measure_some(first: int) -> bool:
            if is_in_time := self.budget.seconds_left() > 0:
                measure(graph, *(array[first : first + size] for array in arrays))
            return is_in_time

        if not all(list(turn.map(measure_some, range(0, count, size)))):
            return None
        self.distances = lengths if turns == self.turns else self.distances
        return self.tables.setdefault(turns, tables)

    def score(self, costs: Any) -> tuple[int, ...]:
        """The objective, and then what breaks its ties."""
        return (int(costs.max()), int(costs.sum())) if self.by_makespan else (int(costs.sum()),)

    def offer(self, poses: NDArray[np.int32]) -> None:
        """Keep a plan [T + 1, N] if it is the best so far."""
        away = cell_of(poses) != pack(*self.goals.T)  # type: ignore[arg-type]
        if self.vanishes and len(poses) > 1:
            costs = 1 + away[1:].argmin(axis=0) - ~(away[0] | away[1])
        else:
            costs = np.where(away.any(axis=0), len(away) - away[::-1].argmax(axis=0), 0)
        if self.best is None or self.score(costs) < self.score(self.best.costs):
            times = np.minimum(np.arange(costs.max() + 1)[:, None], costs)
            self.best = Paths(np.take_along_axis(poses, times, axis=0), costs)
            self.history.append((self.budget.seconds(), int(costs.sum())))

    @property
    def is_optimal(self) -> bool:
        if self.best is None or self.distances is None:
            return False
        return self.is_searched or self.score(self.best.costs)[0] == self.score(self.distances)[0]

    @property
    def is_finished(self) -> bool:
        is_spent = self.iterations >= self.budget.max_iterations
        return self.is_optimal or is_spent or bool(self.why_impossible)

    @property
    def why_impossible(self) -> str:
        """Empty unless it is proven that there is no plan."""
        if self.best is not None or self.distances is None:
            return ""
        if len(lost := np.flatnonzero(self.distances == UNREACHABLE)):
            more = f", nor can {len(lost) - 1} more" if len(lost) > 1 else ""
            goal = tuple(self.goals[lost[0]].tolist())
            return f"agent {self.agents[lost[0]]} cannot reach its goal {goal}{more}"
        if not self.vanishes and (repeat := self._repeated_goal):
            return "agents {} and {} have the same goal".format(*self.agents[list(repeat)])
        return "no plan exists: all arrangements of the agents were searched" * self.is_searched

    @functools.cached_property
    def _repeated_goal(self) -> Any:
        return first_repeat(self.goals)
