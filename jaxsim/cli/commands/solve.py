"""`jaxsim solve`"""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from jaxsim.cli.output import JsonFlag, print_json
from jaxsim.cli.plan_flags import OnGoalFlag, TurningFlag
from jaxsim.files.writing import require_not_input, require_own_kind, sole_writer
from jaxsim.formats.movingai import load_scenario
from jaxsim.formats.plan import load_plan, save_plan
from jaxsim.runtime.interrupts import saving
from jaxsim.scenarios.classical import facing_right
from jaxsim.search.plan import Plan
from jaxsim.search.solver.solve import solve
from jaxsim.trials.progress import progress_bar


def command(
    map: Annotated[Path, Option(help="A MovingAI .map file.")],
    scen: Annotated[Path, Option(help="A MovingAI .scen file for that map.")],
    agents: Annotated[int | None, Option(min=1, help="[default: all of the scenario's]")] = None,
    on_goal: OnGoalFlag = "stay",
    turning: TurningFlag = False,
    objective: Annotated[
        str, Option(metavar="sum_of_costs|makespan", help="What to make least.")
    ] = "sum_of_costs",
    time_limit: Annotated[
        float | None, Option(min=0, metavar="SECONDS", help="Compilation apart. [default: 10]")
    ] = None,
    max_iterations: Annotated[
        int | None,
        Option(min=1, help="Rounds of search. With this alone, a seed repeats its plan."),
    ] = None,
    seed: Annotated[int, Option(min=0, max=2**32 - 1)] = 0,
    initial: Annotated[Path | None, Option(metavar="PLAN", help="A plan to improve.")] = None,
    out: Annotated[Path | None, Option(metavar="PLAN", help="Where to write the plan.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Find a plan that brings every agent to its goal. Exits with 1 if none is found."""
    first = None if initial is None else load_plan(initial, turning)
    scenario = load_scenario(map, scen, agents or (None if first is None else first.shape[1]))
    if out is not None:
        require_not_input(out, map, scen, initial)
        require_own_kind(out, "a plan", lambda path: len(load_plan(path)))
    bar = progress_bar()

    def finish(plan: Plan) -> None:
        if plan.solved and out is not None:
            save_plan(out, plan)
        bar.stop()
        _print_plan(plan, as_json)

    def keep(plan: Plan) -> None:
        if plan.solved:
            finish(plan)

    with sole_writer(out), bar:
        task = bar.add_task("Looking for a plan", total=None)
        plan = solve(
            facing_right(scenario) if turning else scenario,
            time_limit,
            seed,
            on_goal=on_goal,
            objective=objective,
            max_iterations=max_iterations,
            initial=first,
            on_gain=lambda cost: bar.update(task, description=f"Sum of costs {cost:,}"),
            on_interrupt=keep,
        )
        with saving():
            finish(plan)
    raise Exit(0 if plan.solved else 1)


def _print_plan(plan: Plan, as_json: bool) -> None:
    costs = {name: getattr(plan, name) for name in ("sum_of_costs", "lower_bound", "makespan")}
    if as_json:
        known = {name: None if cost < 0 else cost for name, cost in costs.items()}
        times = {"seconds": plan.seconds, "compile_seconds": plan.compile_seconds}
        report = {"solved": plan.solved, **known, "reason": plan.reason or None, **times}
        print_json(report | {"optimal": plan.optimal, "history": plan.history})
    elif plan.solved:
        bound = f"{plan.lower_bound:,}" if plan.lower_bound >= 0 else "unknown"
        seconds, cost = plan.history[0]
        print(
            f"Solved: sum of costs {plan.sum_of_costs:,}, lower bound {bound}, "
            f"makespan {plan.makespan:,}.{' No plan is better.' * plan.optimal}\n"
            f"The first plan cost {cost:,}, after {seconds:.1f} s.\n"
            f"It took {plan.seconds:.1f} s, and {plan.compile_seconds:.1f} s to load the solver."
        )
    else:
        print(f"Unsolved: {plan.reason}.")
