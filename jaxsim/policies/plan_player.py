"""`jaxsim.solve` or a user's planner as a player: it plans on the host, and the agents follow."""

import collections
import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from jaxsim.briefing import Briefing
from jaxsim.grid import same_cell
from jaxsim.grid.actions import MOVES, WAIT
from jaxsim.inputs.values import as_count, as_scalar
from jaxsim.policies.program_planner import Program
from jaxsim.policies.steering import Steering
from jaxsim.policies.user_planner import NO_PLAN, PlanFunction, plan_with
from jaxsim.policy import Policy
from jaxsim.scenarios import Scenario
from jaxsim.search.solver.solve import _DEFAULT_SECONDS, Plan, solve
from jaxsim.state import TimeStep

_GRACE = 0.25  # seconds, for a function to notice its limit and to return
STAYING = 'plans for agents that stay on their goals, and cannot serve on_goal="vanish"'


class Planned(NamedTuple):
    """How the planning of one episode went."""

    seconds: float
    reason: str  # why there is no plan, or ""


def planning_times(planned: Sequence[Planned]) -> dict[str, Any]:
    """As a metric [episodes], if there was any planning."""
    return {"plan_seconds": np.array([each.seconds for each in planned])} if planned else {}


def planning_failures(planned: Sequence[Planned]) -> dict[str, str]:
    """As a row's label, if there was any planning: the first reason of each kind, and its count."""
    by_kind = collections.defaultdict(list)
    for reason in filter(None, (each.reason for each in planned)):
        by_kind[reason.partition(":")[0] if ":" in reason else NO_PLAN].append(reason)
    told = (f"{first} ({1 + len(rest)} of {len(planned)})" for first, *rest in by_kind.values())
    return {"reason": "; ".join(told)} if planned else {}


class _Following(NamedTuple):
    problem: Scenario
    actions: Array  # int8 [T, N]: standard actions
    step: Array  # int32 []: the step of the plan that the agents are making
    targets: Array  # int32 [N, 2]: where that step ends


class Solver(struct.PyTreeNode):
    """The limits are those of `solve`, for each episode. Agents with no plan wait."""

    time_limit: float | None = struct.field(pytree_node=False, default=None)
    max_iterations: int | None = struct.field(pytree_node=False, default=None)
    _steps: int | None = struct.field(pytree_node=False, default=None)  # T, from whoever plays it
    # In place of `solve`.
    _search: PlanFunction | None = struct.field(pytree_node=False, default=None)
    _grace: float | None = struct.field(pytree_node=False, default=None)

    def __post_init__(self) -> None:
        if self._grace is not None:
            as_scalar("grace", self._grace, np.float64, 0)
        if self.time_limit is not None:
            as_scalar("time_limit", self.time_limit, np.float64, 0)
        if self.max_iterations is not None:
            as_count("max_iterations", self.max_iterations, 1)

    def within(self, time_limit: float | None, max_iterations: int | None = None) -> "Solver":
        """With these limits, unless it has its own. A user's planner takes only the time."""
        if self.time_limit is not None or self.max_iterations is not None:
            return self
        if self._search is not None:
            return self.replace(time_limit=_DEFAULT_SECONDS if time_limit is None else time_limit)
        return Solver(time_limit, max_iterations)

    @property
    def __name__(self) -> str:
        search = self._search or solve
        return str(getattr(search, "__name__", type(search).__name__))

    def plan(self, scenarios: Scenario, seed: int = 0) -> Plan:
        if self._search is None:
            return solve(scenarios, self.time_limit, seed, max_iterations=self.max_iterations)
        limit, search = float(self.within(None).time_limit or 0), self._search
        grace = self._grace
        if isinstance(search, Program):
            search = dataclasses.replace(search, grace=search.grace if grace is None else grace)
            grace = search.grace
        return plan_with(search, scenarios, limit, _GRACE if grace is None else grace)

    def init(self, key: Array, state: Any, params: Any) -> _Following:
        """The plan is blank until `with_plans` has filled it in."""
        world = Steering.of(state, params)
        problem = remaining_problem(state, world.task)
        world.require_goals(self.__name__)
        world.require_following(self.__name__)
        if world.task.vanishes:
            raise ValueError(f"{self.__name__} {STAYING}")
        if self._steps is None:
            cause = f"{self.__name__} plans on the host, so compiled code cannot play it"
            raise ValueError(f"{cause}. Give it to evaluate, sweep or a command")
        actions = jnp.zeros((self._steps, len(state.positions)), jnp.int8)
        return _Following(problem, actions, jnp.int32(-1), state.positions)

    def with_plans(
        self, seed: int, carry: Any, on_progress: Callable[[float], None]
    ) -> tuple[Any, list[Planned]]:
        """The `carry` of a batch with each world's plan in it, and how the planning went."""
        problems, actions, planned = jax.device_get(carry.problem), np.array(carry.actions), []
        for index, own in enumerate(actions):
            plan = self.plan(problems[index], seed)
            own[: len(plan.actions)] = plan.actions[: len(own)]
            planned.append(Planned(plan.seconds, plan.reason))
            on_progress((index + 1) / len(actions))
        return carry._replace(actions=jax.device_put(actions, carry.actions.sharding)), planned

    def act(
        self, key: Array, carry: _Following, state: Any, ts: TimeStep, params: Any
    ) -> tuple[_Following, Array]:
        """If an agent is held up, the others wait for it before the plan's next step."""
        goes_on = same_cell(state.positions, carry.targets).all(where=ts.active)
        step = carry.step + goes_on
        moves = carry.actions[step].astype(jnp.int32)
        targets = jnp.where(goes_on, state.positions + jnp.asarray(MOVES)[moves], carry.targets)
        moves = jnp.where(same_cell(state.positions, targets), WAIT, moves)
        actions = Steering.of(state, params).as_task_actions(moves, ts)
        return carry._replace(step=step, targets=targets), actions


def planner(search: Any, *, time_limit: float | None = None, grace: float | None = None) -> Policy:
    """Let your own planner of whole paths go wherever "solve" can.

    That is `evaluate`, `sweep`, `benchmark_pogema`, the commands, and imitation's `expert`. Every
    plan is checked. Where there is no legal one in time, the agents wait, and the row's `reason`
    begins with "no plan", "illegal plan", "crash" or "time-out".

    Args:
        search: A function `f(scenario, time_limit)`, whose scenario is in NumPy and has no padding.
            It returns positions [T + 1, N, 2] or a path of cells for each agent, from the starts
            on, or else None. Or a command as a list of texts, which runs with no shell. In those,
            `{map}` and `{scen}` stand for MovingAI files, `{agents}` and `{time_limit}` for
            numbers, and `{plan}` for the file that it writes in a format of `load_plan`.
        time_limit: The seconds for each instance. By default, what "solve" would get.
        grace: By how many seconds an answer may be late: by default 0.25, and 1 for a program,
            which must start and write. A later one is a time-out, and a program is then stopped.

    Returns:
        The planner as a policy.

    Raises:
        ValueError: The command is no list, names no program, or has an unknown placeholder.
    """
    search = search if callable(search) else Program.create(search, Path())
    return Solver(time_limit, _search=search, _grace=grace)


def remaining_problem(state: Any, task: Briefing) -> Scenario:
    """What is left of one world's episode, as `solve` takes it."""
    if task.goals is None or task.idle is not None or task.lifelong or task.headings is not None:
        raise ValueError(
            "a planner of whole paths needs agents with one goal each, who need not turn"
        )
    scenario = Scenario.create(walls=state.walls, starts=state.positions, goals=task.goals)
    # A world whose agents have all left still needs an agent to pose a problem.
    used = jnp.where(state.present.any(), state.present, jnp.arange(len(state.used)) == 0)
    return scenario.replace(used=used, size=state.terrain.size)
