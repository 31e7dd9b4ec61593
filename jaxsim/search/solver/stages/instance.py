"""One scenario, and what the solver has found out about it."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from jaxsim.search.solver.improve.merging import Paths
from jaxsim.search.solver.spacetime import cells
from jaxsim.search.solver.stages.budget import Budget


class Shapes(NamedTuple):
    """What all scenarios of a stack are padded to, so that they share their compilations."""

    size: tuple[int, int]
    slots: int
    nodes: int


@dataclasses.dataclass
class Instance:
    """Its arrays have no padding."""

    walls: NDArray[np.bool_]  # [H, W]
    starts: NDArray[np.int32]  # [N, 2]
    goals: NDArray[np.int32]  # [N, 2]
    agents: NDArray[np.intp]  # [N]: each one's slot in the user's scenario
    shapes: Shapes
    budget: Budget
    rng: np.random.Generator
    distances: NDArray[np.int32] | None = None  # [N], once they are known
    best: Paths | None = None  # it ends with the last arrival
    history: list[tuple[float, int]] = dataclasses.field(default_factory=list)
    impossible: str = ""  # why it has no plan, if that is proven
    iterations: int = 0
    has_initial: bool = False  # a plan of the user's, which the result must not be dearer than

    @property
    def cost(self) -> float:
        return np.inf if self.best is None else int(self.best.costs.sum())

    @property
    def is_finished(self) -> bool:
        is_optimal = self.distances is not None and self.cost == self.distances.sum()
        return is_optimal or bool(self.impossible) or self.iterations >= self.budget.max_iterations

    def offer(self, paths: Paths) -> None:
        """Keep `paths` if they are the cheapest so far. They may have padding."""
        if paths.costs.sum() < self.cost:
            self.keep(paths)

    def keep(self, paths: Paths) -> None:
        count, cost = len(self.starts), int(paths.costs.sum())
        self.best = Paths(paths.cells[: paths.costs.max() + 1, :count], paths.costs[:count])
        dearer = [gain for gain in self.history if gain[1] > cost]
        self.history = [*dearer, (self.budget.seconds(), cost)]

    def padded(self, values: NDArray[Any], fill: int = 0) -> NDArray[Any]:
        """[..., slots], from `values` [..., N]."""
        widths = *[(0, 0)] * (values.ndim - 1), (0, self.shapes.slots - len(self.starts))
        return np.pad(values, widths, constant_values=fill)


def as_paths(positions: NDArray[np.int32]) -> Paths:
    """From positions [T + 1, N, 2] that end on the goals."""
    packed = cells.from_positions(positions)
    away = packed != packed[-1]
    costs = np.where(away.any(axis=0), len(away) - away[::-1].argmax(axis=0), 0)
    return Paths(packed, costs.astype(np.int32))


class Turn(NamedTuple):
    """What a stage may use in one call."""

    workers: int
    map: Callable[..., Iterable[Any]]  # as the built-in one, on the workers' threads if it has any
    seconds: float  # about how long the call should take


class Stage(Protocol):
    def compile(self) -> None:
        """Called before each `advance`, while no thread is at work."""

    def advance(self, turn: Turn) -> "Stage | None":
        """Do some work. The result is the stage to go on with, which may be this one."""
