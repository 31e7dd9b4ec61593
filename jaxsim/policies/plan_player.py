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
from jaxsim.inputs.fingerprints import fingerprint
from jaxsim.inputs.values import as_count, as_scalar, require_choice
from jaxsim.policies.following import (
    Progress,
    Script,
    next_actions,
    no_progress,
    on_goal_of,
    script_of,
)
from jaxsim.policies.program_planner import Program
from jaxsim.policies.steering import Steering
from jaxsim.policies.user_planner import NO_PLAN, PlanFunction, plan_with
from jaxsim.policy import Policy
from jaxsim.scenarios import Scenario
from jaxsim.search.plan import Plan
from jaxsim.search.solver.solve import DEFAULT_SECONDS, OBJECTIVES, solve
from jaxsim.state import TimeStep

_GRACE = 0.25  # seconds, for a function to notice its limit and to return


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


class _Following(struct.PyTreeNode):
    problem: Scenario
    script: Script
    progress: Progress
    on_goal: str = struct.field(pytree_node=False)


class Solver(struct.PyTreeNode):
    """The limits are those of `solve`, for each episode. Agents with no plan wait."""

    time_limit: float | None = struct.field(pytree_node=False, default=None)
    max_iterations: int | None = struct.field(pytree_node=False, default=None)
    objective: str = struct.field(pytree_node=False, default=OBJECTIVES[0])
    _steps: int | None = struct.field(pytree_node=False, default=None)  # T, from whoever plays it
    # In place of `solve`.
    _search: PlanFunction | None = struct.field(pytree_node=False, default=None)
    _grace: float | None = struct.field(pytree_node=False, default=None)

    def __post_init__(self) -> None:
        require_choice("objective", self.objective, OBJECTIVES)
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
            return self.replace(time_limit=DEFAULT_SECONDS if time_limit is None else time_limit)
        return Solver(time_limit, max_iterations, self.objective)

    @property
    def __name__(self) -> str:
        search = self._search or solve
        return str(getattr(search, "__name__", type(search).__name__))

    def plan(self, scenarios: Scenario, seed: int = 0, on_goal: str = "stay") -> Plan:
        if self._search is None:
            rules: Any = {"on_goal": on_goal, "objective": self.objective}
            limit = self.max_iterations
            return solve(scenarios, self.time_limit, seed, max_iterations=limit, **rules)
        self.require_served("headings" in scenarios.extras)
        seconds, search, grace = float(self.within(None).time_limit or 0), self._search, self._grace
        if isinstance(search, Program):
            search = dataclasses.replace(search, grace=search.grace if grace is None else grace)
            grace = search.grace
        return plan_with(search, scenarios, on_goal, seconds, _GRACE if grace is None else grace)

    def require_served(self, turns: bool) -> None:
        if turns and isinstance(self._search, Program):
            cause = f"{self.__name__} is given MovingAI files, which have no headings"
            raise ValueError(f"{cause}, so it cannot plan for robots that turn")

    def init(self, key: Array, state: Any, params: Any) -> _Following:
        """The script is blank until `with_plans` has filled it in."""
        world = Steering.of(state, params)
        problem = remaining_problem(state, world.task)
        world.require_goals(self.__name__)
        world.require_following(self.__name__)
        self.require_served(world.turns)
        if self._steps is None:
            cause = f"{self.__name__} plans on the host, so compiled code cannot play it"
            advice = "Give it to evaluate, sweep or a command, or play one plan with follow_plan"
            raise ValueError(f"{cause}. {advice}")
        shape = self._steps, len(state.positions)
        script = Script(jnp.zeros(shape, jnp.int8), jnp.zeros(shape, jnp.int32))
        return _Following(problem, script, no_progress(world), on_goal_of(world))

    def with_plans(
        self, seed: int, carry: Any, on_progress: Callable[[float], None]
    ) -> tuple[Any, list[Planned]]:
        """The `carry` of a batch with each world's plan in it, and how the planning went."""
        problems, scripts = jax.device_get(carry.problem), jax.tree.map(np.array, carry.script)
        planned: list[Planned] = []
        firsts: dict[Any, int] = {}  # `solve` plans once for all worlds that start alike
        for index, used in enumerate(problems.used):
            problem = problems[index]
            name = index if self._search else fingerprint(jax.tree.leaves(problem))
            if (first := firsts.setdefault(name, index)) < index:
                scripts.actions[index], scripts.after[index] = (table[first] for table in scripts)
                planned.append(planned[first])
                continue
            plan = self.plan(problem, seed, carry.on_goal)
            poses = np.dstack(
                [each for each in (plan.positions, plan.headings) if each is not None]
            )
            poses[:, ~used, 0] = -2 - np.flatnonzero(~used)  # where they are in nobody's way
            scripts.actions[index], scripts.after[index] = script_of(poses, scripts.after.shape[1])
            planned.append(Planned(plan.seconds, plan.reason))
            on_progress((index + 1) / len(problems.used))
        return carry.replace(script=jax.device_put(scripts, carry.script.after.sharding)), planned

    def act(
        self, key: Array, carry: _Following, state: Any, ts: TimeStep, params: Any
    ) -> tuple[_Following, Array]:
        world = Steering.of(state, params)
        progress, actions = next_actions(carry.script, carry.progress, world, ts)
        return carry.replace(progress=progress), actions


def planner(search: Any, *, time_limit: float | None = None, grace: float | None = None) -> Policy:
    """Let your own planner of whole paths go wherever "solve" can.

    That is `evaluate`, `sweep`, `benchmark_pogema`, the commands, and imitation's `expert`. Every
    plan is checked. Where there is no legal one in time, the agents wait, and the row's `reason`
    begins with "no plan", "illegal plan", "crash" or "time-out".

    Args:
        search: A function `f(scenario, time_limit)`, whose scenario is in NumPy and has no padding.
            It returns positions as `check_plan` takes them, or a path for each agent from its start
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
    if task.goals is None or task.idle is not None or task.lifelong:
        raise ValueError("a planner of whole paths needs agents with one goal each")
    extras = None if task.headings is None else {"headings": task.headings}
    ends = {"starts": state.positions, "goals": task.goals}
    scenario = Scenario.create(walls=state.walls, extras=extras, **ends)
    # A world whose agents have all left still needs an agent to pose a problem.
    used = jnp.where(state.present.any(), state.present, jnp.arange(len(state.used)) == 0)
    return scenario.replace(used=used, size=state.terrain.size)
