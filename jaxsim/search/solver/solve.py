"""Plans for multi-agent pathfinding: a first one, which is improved until a limit."""

import math
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from jaxsim.grid.actions import UP
from jaxsim.inputs.values import as_count, as_scalar, require_choice
from jaxsim.runtime.interrupts import rescuing
from jaxsim.scenarios.classical import first_headings, require_classical
from jaxsim.scenarios.scenario import Scenario, first_unfree, require_distinct_starts
from jaxsim.scenarios.stacking import as_stack
from jaxsim.search.checking import ON_GOAL, check_plan, poses_in_use
from jaxsim.search.costs.poses import col_of, layer_of, pack, row_of
from jaxsim.search.plan import Answer, Plan, plan_of

if TYPE_CHECKING:
    from jaxsim.search.solver.problem import Problem

OBJECTIVES = "sum_of_costs", "makespan"
DEFAULT_SECONDS = 10.0
_MOST_ROUND_SIZE = 2**20


def solve(
    scenario: Scenario,
    time_limit: float | None = None,
    seed: int = 0,
    *,
    on_goal: str = "stay",
    objective: str = "sum_of_costs",
    max_iterations: int | None = None,
    round_size: int = 32,
    initial: Any = None,
    on_gain: Callable[[int], None] | None = None,
    on_interrupt: Callable[[Plan], None] | None = None,
) -> Plan:
    """Plan collision-free paths for all agents. Every plan is checked before it is returned.

    The search goes on until it reaches a limit, or until it has proven that no plan is better.

    Args:
        scenario: One scenario with goals, or a stack that is solved together. With
            `extras["headings"]`, its agents are Fleet's robots, which must turn.
        time_limit: Seconds, without the one compilation after an install. With neither limit, 10.
        seed: The seed of the search.
        on_goal: Whether agents that arrive "stay" or "vanish", as in Pathfinding-v0.
        objective: What to make least: "sum_of_costs" or "makespan".
        max_iterations: The number of tries at a first plan and of rounds of improvement, together,
            for each scenario. With this limit alone, a seed gives the same plan on any machine.
        round_size: With `max_iterations` alone, a round makes twice this many attempts, or two for
            each agent if that is more.
        initial: A legal plan to improve, as `check_plan` takes it. For a stack, a `Plan` of that
            stack, or a list with a plan or None for each scenario. An unsolved one counts as None.
        on_gain: This is called with the sum of costs of the plans so far, whenever that changes.
        on_interrupt: If Ctrl-C stops the search, this is given the best plan so far, which may be
            unsolved. The `KeyboardInterrupt` is then raised as usual.

    Returns:
        The cheapest plan that was found. For a stack, `plan[i]` is that of scenario i.

    Raises:
        ValueError: The scenario has no goals or no agents, repeats a start, or has a start or a
            goal on a wall. It has lists of goals or landmarks other than markers, which a plan
            would ignore. `initial` is illegal, or the job cannot fit in memory.
    """
    require_choice("on_goal", on_goal, ON_GOAL)
    require_choice("objective", objective, OBJECTIVES)
    if max_iterations is not None:
        max_iterations = as_count("max_iterations", max_iterations, 1)
    if time_limit is not None:
        time_limit = float(as_scalar("time_limit", time_limit, np.float64, 0))
    elif max_iterations is None:
        time_limit = DEFAULT_SECONDS
    seed = int(as_scalar("seed", seed, np.int64, 0))
    round_size = as_count("round_size", round_size, 1, _MOST_ROUND_SIZE)
    is_single = isinstance(scenario, Scenario) and scenario.walls.ndim == 2
    stack = jax.device_get(as_stack(scenario))
    if stack.goals is None:
        raise ValueError("solve needs a scenario with goals")
    require_classical(stack, "solve")
    _require_free_ends(stack)
    require_distinct_starts(stack)
    headings = first_headings(stack)
    plans = [initial] if is_single else _one_each(initial, len(stack.walls))
    firsts = [_checked_poses(stack, index, plan, on_goal) for index, plan in enumerate(plans)]

    # Importing Numba would slow down `import jaxsim`.
    started = time.perf_counter()
    from jaxsim.search.solver.budget import Budget
    from jaxsim.search.solver.problem import Problem
    from jaxsim.search.solver.schedule import compile_searches, work_on

    compile_searches()
    compile_seconds = time.perf_counter() - started
    seconds = math.inf if time_limit is None else time_limit
    budget, problems = Budget(seconds, max_iterations or math.inf, round_size), []
    rules = on_goal == "vanish", objective == "makespan"
    for index, (used, first) in enumerate(zip(stack.used, firsts, strict=True)):
        (height, width), agents = stack.size[index], np.flatnonzero(used)
        walls, rng = stack.walls[index, :height, :width], np.random.default_rng(seed)
        starts, goals = stack.starts[index, agents], stack.goals[index, agents]
        layers = None if headings is None else headings[index, agents] - UP
        problems.append(
            problem := Problem(walls, starts, goals, layers, agents, *rules, budget, rng)
        )
        if (starts == goals).all():
            problem.distances, first = np.zeros(len(agents), np.int32), problem.first_poses[None]
        if first is not None:
            problem.offer(first)

    def best_plan() -> Plan:
        answers = [_answer(stack, index, each, on_goal) for index, each in enumerate(problems)]
        clocks = {"seconds": budget.seconds(), "cpu_seconds": budget.cpu_seconds()}
        plan = plan_of(stack, answers, on_goal, compile_seconds=compile_seconds, **clocks)
        return plan[0] if is_single else plan

    def hand_over() -> None:
        if on_interrupt is not None:
            on_interrupt(best_plan())

    with rescuing(hand_over):
        work_on(problems, budget, on_gain or (lambda cost: None))
        return best_plan()


def distances_of(scenario: Scenario) -> Any:
    """int32 [N]: each agent's own least cost in one unpadded scenario, or -1 if it has no way."""
    from jaxsim.search.solver.graph import distances_between

    headings = first_headings(scenario := jax.device_get(scenario))
    layers = None if headings is None else headings - UP
    return distances_between(scenario.walls, scenario.starts, scenario.goals, layers)


def lower_bound(scenario: Scenario) -> int | None:
    """The sum of `distances_of`, or None if a goal is out of reach."""
    distances = distances_of(scenario)
    return int(distances.sum()) if distances.min() >= 0 else None


def _require_free_ends(stack: Any) -> None:
    """`Scenario.replace` checks nothing, and the compiled searches test no index."""
    for index, ((height, width), used) in enumerate(zip(stack.size, stack.used, strict=True)):
        for name, cells in ("start", stack.starts[index]), ("goal", stack.goals[index]):
            if fault := first_unfree(cells[used], stack.walls[index, :height, :width]):
                agent = np.flatnonzero(used)[fault[0]]
                which = f" of scenario {index}" if len(stack.walls) > 1 else ""
                cell = tuple(cells[agent].tolist())
                raise ValueError(f"{name} {agent}{which} at {cell} {fault[1]}")


def _one_each(initial: Any, count: int) -> list[Any]:
    """A plan or None for each scenario of a stack."""
    if initial is None:
        return [None] * count
    if isinstance(initial, Plan) and np.ndim(initial.solved):
        initial = [initial[index] for index in range(len(initial.solved))]
    if not isinstance(initial, list | tuple | np.ndarray) or len(initial) != count:
        raise ValueError(f"initial needs a plan or None for each of the stack's {count} scenarios")
    return list(initial)


def _checked_poses(stack: Any, index: int, plan: Any, on_goal: str) -> Any:
    """A user's plan for one scenario as packed poses [T + 1, N], or None."""
    if plan is None or (isinstance(plan, Plan) and not np.any(plan.solved)):
        return None
    if fault := check_plan(stack[index], plan, on_goal).fault:
        which = f" of scenario {index}" if len(stack.walls) > 1 else ""
        raise ValueError(f"the initial plan{which} is illegal: {fault}")
    rows, cols, *headings = np.moveaxis(poses_in_use(plan, stack.used[index]), 2, 0)
    return pack(rows, cols, *(each - UP for each in headings))


def _answer(stack: Any, index: int, problem: "Problem", on_goal: str) -> Answer:
    # Other threads may still be at work. A proof is read first, since it follows its plan.
    is_optimal, history, best = problem.is_optimal, list(problem.history), problem.best
    if best is None:
        reason = problem.why_impossible or "no plan was found within the limit"
        return Answer(problem.distances, reason=reason)
    packed: Any = best.poses
    columns = row_of(packed), col_of(packed), layer_of(packed) + UP
    poses = np.stack(columns[: 2 + problem.turns], axis=2)
    check = check_plan(stack[index], poses, on_goal)
    if check.sum_of_costs != best.costs.sum():
        raise RuntimeError(f"a bug in jaxsim: its own plan fails the check, with {check}")
    return Answer(problem.distances, poses, check, history, is_optimal)
