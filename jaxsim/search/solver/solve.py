"""Plans for classical multi-agent pathfinding: a first one, which is improved until a limit."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from jaxsim.bits.bitsets import WORD_BITS
from jaxsim.inputs.values import as_count, as_scalar
from jaxsim.runtime.compilations import make_room_to_compile
from jaxsim.runtime.interrupts import rescuing
from jaxsim.scenarios.classical import require_classical
from jaxsim.scenarios.scenario import Scenario, require_distinct_starts
from jaxsim.scenarios.stacking import as_stack
from jaxsim.search.checking import _positions_in_use, check_plan
from jaxsim.search.distances.graph import bucket, nodes_needed
from jaxsim.search.distances.wavefront import UNREACHABLE
from jaxsim.search.solver.spacetime import cells
from jaxsim.search.solver.stages.budget import Budget
from jaxsim.search.solver.stages.instance import Instance, Shapes, as_paths
from jaxsim.search.solver.stages.turns import work_on

_DEFAULT_SECONDS = 10.0


@dataclasses.dataclass(frozen=True)
class Plan:
    """What `solve` found. For a stack, every field but the times has one more leading axis.

    Attributes:
        positions: int32 [T + 1, N, 2]. An unsolved plan has only the starts.
        solved: Whether a plan was found.
        sum_of_costs: The sum of the agents' times of last arrival, or -1 if unsolved.
        makespan: The latest of those times, or -1 if unsolved.
        lower_bound: The sum of the agents' distances. It is -1 if a goal is out of reach, or if the
            time ran out before they were known.
        unreachable: bool [N], true for the agents whose goals are out of reach.
        reason: Why it is unsolved, or "".
        seconds: The time taken, without compilation.
        compile_seconds: The time taken by compilation.
        history: A pair `(seconds, sum of costs)` for the first plan, and for each cheaper one.
        cpu_seconds: The processor time within `seconds`, on all cores together.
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
    _used: Any = dataclasses.field(default=None, repr=False)  # bool [N]: false for padding

    @property
    def actions(self) -> NDArray[np.int32]:
        """int32 [T, N], which replay the plan in Pathfinding-v0."""
        steps = np.diff(cells.from_positions(self.positions), axis=-2)
        takes_each = [steps == step for step in cells.STEP_OF]
        return np.select(takes_each, range(len(takes_each))).astype(np.int32)

    def __getitem__(self, index: int) -> "Plan":
        """The plan of one scenario of a stack."""
        if not np.ndim(self.solved):
            raise TypeError("only the plan of a stack can be indexed; this is of one scenario")
        names = "solved", "sum_of_costs", "makespan", "lower_bound", "reason"
        own = {name: getattr(self, name)[index].item() for name in names}
        positions = self.positions[index, : max(own["makespan"], 0) + 1]
        for name in ("unreachable", "history", "_used"):
            if (values := getattr(self, name)) is not None and len(values):
                own[name] = values[index]
        return dataclasses.replace(self, positions=positions, **own)


def solve(
    scenario: Scenario,
    time_limit: float | None = None,
    seed: int = 0,
    *,
    max_iterations: int | None = None,
    round_size: int = 32,
    initial: Any = None,
    on_gain: Callable[[int], None] | None = None,
    on_interrupt: Callable[[Plan], None] | None = None,
) -> Plan:
    """Plan collision-free paths for all agents. Every plan is checked before it is returned.

    The search goes on until it reaches a limit, or until no cheaper plan can exist.

    Args:
        scenario: One scenario with goals, or a stack that is solved together.
        time_limit: Seconds, not counting compilation. With neither limit, 10.
        seed: The seed of the search.
        max_iterations: The number of PIBT runs and of rounds of improvement, together. With this
            limit alone, a seed repeats its result.
        round_size: With `max_iterations` alone, a round makes this many attempts on each of two
            copies of the plan, or one for each agent if that is more, up to 32,768.
        initial: A legal plan to improve: a `Plan`, or positions [T + 1, N, 2]. For a stack, a
            `Plan` of that stack, or a list with a plan or None for each scenario.
        on_gain: This is called with the sum of costs of the plans so far, whenever that changes.
        on_interrupt: If Ctrl-C stops the search, this is given the best plan so far, which may be
            unsolved. The `KeyboardInterrupt` is then raised as usual.

    Returns:
        The cheapest plan that was found. For a stack, `plan[i]` is that of scenario i.

    Raises:
        ValueError: The scenario has no goals or no agents, or repeats a start. It has headings,
            lists of goals or landmarks other than markers, which a plan would ignore. `initial` is
            illegal, or the job cannot fit in memory.
    """
    if max_iterations is not None:
        max_iterations = as_count("max_iterations", max_iterations, 1)
    if time_limit is not None:
        time_limit = float(as_scalar("time_limit", time_limit, np.float64, 0))
    elif max_iterations is None:
        time_limit = _DEFAULT_SECONDS
    seed = int(as_scalar("seed", seed, np.int64, 0))

    make_room_to_compile()
    seconds = math.inf if time_limit is None else time_limit
    budget = Budget(seconds, max_iterations or math.inf, as_count("round_size", round_size, 1))
    stack = jax.device_get(as_stack(scenario))
    if stack.goals is None:
        raise ValueError("solve needs a scenario with goals")
    require_classical(stack, "solve")
    require_distinct_starts(stack)
    is_single = isinstance(scenario, Scenario) and scenario.walls.ndim == 2
    instances = _instances(stack, budget, seed)
    if initial is not None:
        _start_from(
            stack, instances, [initial] if is_single else _one_each(initial, len(instances))
        )

    def best_plan() -> Plan:
        plan = _checked_plan(stack, instances, budget)
        return plan[0] if is_single else plan

    def hand_over() -> None:
        if on_interrupt is not None:
            on_interrupt(best_plan())

    with rescuing(hand_over), jax.disable_jit(False):  # it compiles its programs ahead of time
        work_on(instances, budget, on_gain or (lambda cost: None))
        return best_plan()


def _instances(stack: Any, budget: Budget, seed: int) -> list[Instance]:
    height, width = map(bucket, stack.walls.shape[1:])
    size = height, -(-width // WORD_BITS) * WORD_BITS
    shapes = Shapes(size, bucket(stack.used.shape[1]), max(map(nodes_needed, stack.walls)))
    instances = []
    for index, used in enumerate(stack.used):
        (height, width), agents = stack.size[index], np.flatnonzero(used)
        walls, rng = stack.walls[index, :height, :width], np.random.default_rng(seed)
        starts, goals = stack.starts[index, agents], stack.goals[index, agents]
        instances.append(instance := Instance(walls, starts, goals, agents, shapes, budget, rng))
        if (starts == goals).all():
            instance.distances = np.zeros(len(agents), np.int32)
            instance.offer(as_paths(starts[None]))
    return instances


def _one_each(initial: Any, count: int) -> list[Any]:
    """A plan or None for each scenario of a stack."""
    if isinstance(initial, Plan) and np.ndim(initial.solved):
        initial = [initial[i] if solved else None for i, solved in enumerate(initial.solved)]
    if not isinstance(initial, list | tuple | np.ndarray) or len(initial) != count:
        raise ValueError(f"initial needs a plan or None for each of the stack's {count} scenarios")
    return list(initial)


def _start_from(stack: Any, instances: list[Instance], plans: list[Any]) -> None:
    for index, (instance, plan) in enumerate(zip(instances, plans, strict=True)):
        if plan is None:
            continue
        if fault := check_plan(stack[index], plan).fault:
            which = f" of scenario {index}" if len(plans) > 1 else ""
            raise ValueError(f"the initial plan{which} is illegal: {fault}")
        instance.offer(as_paths(_positions_in_use(plan, stack.used[index])))
        instance.has_initial = True


def _checked_plan(stack: Any, instances: list[Instance], budget: Budget) -> Plan:
    bests = [each.best for each in instances]  # read once, as other threads may still be at work
    length = max((len(best.cells) for best in bests if best is not None), default=1)
    positions = stack.starts[:, None].repeat(length, axis=1)
    costs, makespans, bounds = np.full((3, len(instances)), -1)
    unreachable, reasons = np.zeros_like(stack.used), []
    for index, (instance, best) in enumerate(zip(instances, bests, strict=True)):
        if instance.distances is not None:
            unreachable[index, instance.agents] = instance.distances == UNREACHABLE
            bounds[index] = -1 if unreachable[index].any() else instance.distances.sum()
        reasons.append("" if best else instance.impossible or "no plan was found within the limit")
        if best is not None:
            found = cells.to_positions(best.cells)
            check = check_plan(stack[index], found)
            if check.sum_of_costs != best.costs.sum():
                raise RuntimeError(f"a bug in jaxsim: its own plan fails the check, with {check}")
            costs[index], makespans[index] = check.sum_of_costs, check.makespan
            positions[index][:, instance.agents] = found.take(range(length), axis=0, mode="clip")
    return Plan(
        positions=positions,
        solved=costs >= 0,
        sum_of_costs=costs,
        makespan=makespans,
        lower_bound=bounds,
        unreachable=unreachable,
        reason=np.array(reasons),
        seconds=budget.seconds(),
        compile_seconds=budget.compile_seconds,
        cpu_seconds=budget.cpu_seconds(),
        history=[list(each.history) for each in instances],
        _used=stack.used,
    )
