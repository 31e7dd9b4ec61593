"""A plan for all agents, whether the solver made it or a user's planner."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsim.grid import MOVES, Drive
from jaxsim.grid.actions import NUM_ACTIONS
from jaxsim.scenarios.classical import first_headings
from jaxsim.search.checking import PlanCheck


@dataclasses.dataclass(frozen=True)
class Plan:
    """What `solve` found. For a stack, each field but the times and the rule leads with its axis.

    Attributes:
        positions: int32 [T + 1, N, 2]. An unsolved plan has only the starts. An agent that has
            vanished is listed on its goal.
        solved: Whether a plan was found.
        sum_of_costs: The sum of the agents' times of last arrival, or -1 if unsolved.
        makespan: The latest of those times, or -1 if unsolved.
        lower_bound: The sum of the agents' distances. It is -1 if a goal is out of reach, or if the
            time ran out before they were known.
        unreachable: bool [N], true for the agents whose goals are out of reach.
        reason: Why it is unsolved, or "".
        seconds: The time taken, without compilation.
        compile_seconds: The time taken to compile the solver, or to load it.
        history: A pair `(seconds, sum of costs)` for the first plan, and for each better one.
        cpu_seconds: The processor time within `seconds`, on all cores together.
        optimal: Whether it is proven that no plan is better in the objective.
        headings: For robots that turn, int32 [T + 1, N] from 1 to 4. Otherwise None.
        on_goal: The rule that it was made for.
    """

    positions: NDArray[np.int32]
    solved: Any
    sum_of_costs: Any
    makespan: Any
    lower_bound: Any
    unreachable: NDArray[np.bool_]
    reason: Any
    seconds: float
    compile_seconds: float
    history: Any = ()
    cpu_seconds: float | None = None
    optimal: Any = False
    headings: NDArray[np.int32] | None = None
    on_goal: str = "stay"
    _used: Any = dataclasses.field(default=None, repr=False)  # bool [N]: false for padding

    @property
    def actions(self) -> NDArray[np.int32]:
        """int32 [T, N], which replay the plan in Pathfinding-v0, or with headings in Fleet-v0."""
        return actions_of(self.positions, self.headings)

    def __getitem__(self, index: int) -> "Plan":
        """The plan of one scenario of a stack."""
        if not np.ndim(self.solved):
            raise TypeError("only the plan of a stack can be indexed; this is of one scenario")
        if not isinstance(index, int | np.integer):
            raise TypeError(f"the plan of a stack is indexed by one integer, got {index!r:.40}")
        names = "solved", "sum_of_costs", "makespan", "lower_bound", "reason"
        own = {name: getattr(self, name)[index].item() for name in names}
        own["optimal"] = np.broadcast_to(self.optimal, len(self.solved))[index].item()
        for name in ("positions", "headings"):
            if (values := getattr(self, name)) is not None:
                own[name] = values[index, : max(own["makespan"], 0) + 1]
        for name in ("unreachable", "history", "_used"):
            if (values := getattr(self, name)) is not None and len(values):
                own[name] = values[index]
        return dataclasses.replace(self, **own)


def actions_of(positions: Any, headings: Any) -> NDArray[np.int32]:
    """[..., T, N], from positions [..., T + 1, N, 2] and None or headings [..., T + 1, N]."""
    down, right = np.moveaxis(np.diff(positions, axis=-3), -1, 0)
    if headings is None:
        takes_each = [(down == move[0]) & (right == move[1]) for move in MOVES[:NUM_ACTIONS]]
        return np.select(takes_each, range(NUM_ACTIONS)).astype(np.int32)
    old, new = MOVES[headings[..., :-1, :]], MOVES[headings[..., 1:, :]]
    leftward = old[..., 0] * new[..., 1] - old[..., 1] * new[..., 0]
    takes_each = [(down | right) != 0, leftward > 0, leftward < 0]
    return np.select(takes_each, [Drive.FORWARD, Drive.TURN_LEFT, Drive.TURN_RIGHT]).astype(
        np.int32
    )


class Answer(NamedTuple):
    """For the agents in use of one scenario."""

    distances: Any  # [N], negative for a goal that is out of reach, or None if they are unknown
    poses: Any = None  # [T + 1, N, 2 or 3], if there is a plan
    check: PlanCheck | None = None
    history: Sequence[tuple[float, int]] = ()
    optimal: bool = False
    reason: str = ""


def plan_of(stack: Any, answers: list[Answer], on_goal: str, **clocks: float) -> Plan:
    """The plan of a `stack` in NumPy. `clocks` are its three kinds of seconds."""
    costs, makespans, bounds = np.full((3, len(answers)), -1)
    unreachable, headings = np.zeros_like(stack.used), first_headings(stack)
    for index, (used, (distances, _, check, *_)) in enumerate(
        zip(stack.used, answers, strict=True)
    ):
        if distances is not None:
            unreachable[index, used] = distances < 0
            bounds[index] = -1 if unreachable[index].any() else distances.sum()
        if check is not None:
            costs[index], makespans[index] = check.sum_of_costs, check.makespan
    times = range(max(makespans.max(), 0) + 1)
    first = stack.starts if headings is None else np.dstack([stack.starts, headings])
    poses = first[:, None].repeat(len(times), axis=1)
    for own, used, answer in zip(poses, stack.used, answers, strict=True):
        if answer.poses is not None:
            own[:, slice(None) if used.all() else used] = answer.poses.take(times, 0, mode="clip")
    return Plan(
        positions=poses[..., :2],
        solved=costs >= 0,
        sum_of_costs=costs,
        makespan=makespans,
        lower_bound=bounds,
        unreachable=unreachable,
        reason=np.array([answer.reason for answer in answers]),
        history=[list(answer.history) for answer in answers],
        optimal=np.array([answer.optimal for answer in answers]),
        headings=None if headings is None else poses[..., 2],
        on_goal=on_goal,
        _used=stack.used,
        **clocks,
    )
