"""`jaxsim validate`"""

import dataclasses
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from jaxsim.cli.output import JsonFlag, print_json
from jaxsim.cli.plan_flags import OnGoalFlag, TurningFlag
from jaxsim.files.reading import FileError
from jaxsim.formats.movingai import load_scenario
from jaxsim.formats.plan import has_headings, load_plan
from jaxsim.league.reading import check_league
from jaxsim.scenarios.classical import facing_right
from jaxsim.search.checking import check_plan
from jaxsim.search.solver.solve import lower_bound


def command(
    plan: Annotated[Path, Argument(help="A mapf-visualizer plan, or a result of the League.")],
    map: Annotated[Path | None, Option(help="The MovingAI .map file of a plan.")] = None,
    scen: Annotated[Path | None, Option(help="A MovingAI .scen file for that map.")] = None,
    league: Annotated[Path | None, Option(help="The problem of a League result.")] = None,
    agents: Annotated[int | None, Option(min=1, help="[default: as many as the plan has]")] = None,
    on_goal: OnGoalFlag = "stay",
    turning: TurningFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Check a plan, and report its costs or its first fault. Exits with 1 if it is illegal."""
    if league is not None:
        if map or scen or agents or turning or on_goal != "stay":
            raise ValueError("a League problem has its own map and rules: give --league alone")
        raise Exit(0 if _report_result(plan, league, as_json) else 1)
    if map is None or scen is None:
        raise ValueError("a plan needs --map and --scen, and a result of the League needs --league")
    positions = load_plan(plan, turning)
    count = positions.shape[1]
    if agents not in (None, count):
        raise FileError(plan, None, f"the plan has {count} agents, not {agents}")
    scenario = load_scenario(map, scen, count)
    scenario = facing_right(scenario) if turning else scenario
    check, bound = check_plan(scenario, positions, on_goal), lower_bound(scenario)
    if as_json:
        fault = check.fault and dataclasses.asdict(check.fault)
        costs = {"sum_of_costs": check.sum_of_costs, "makespan": check.makespan}
        report = {"solved": check.valid, "agents": count, **costs, "lower_bound": bound}
        print_json(report | {"fault": fault})
    elif check:
        print(
            f"Valid for {count:,} agents: sum of costs {check.sum_of_costs:,}, "
            f"lower bound {bound:,}, makespan {check.makespan:,}."
        )
        if not turning and has_headings(plan):
            print("That is for agents that step freely. To check its headings, give --turning.")
    else:
        print(f"Illegal: {check.fault}.")
    raise Exit(0 if check else 1)


def _report_result(path: Path, problem: Path, as_json: bool) -> bool:
    """Whether it is legal, and claims no false score."""
    result = check_league(problem, path)
    (steps, robots), fault, tasks = result.actions.shape, result.fault, result.tasks
    is_false = tasks is not None and result._claimed not in (None, tasks)
    finished = "an unknown number of" if tasks is None else f"{tasks:,}"
    if as_json:
        invalid = sum(each.time > 0 and each.kind != "schedule" for each in result.faults)
        report = {"agents": robots, "steps": steps, "tasks": tasks, "invalid_steps": invalid}
        print_json(
            report | {"claimed": result._claimed, "fault": fault and dataclasses.asdict(fault)}
        )
    elif fault is None and is_false:
        print(f"False: it claims {result._claimed:,} tasks, but its actions finish {finished}.")
    elif fault is None and tasks is None:
        print(f"Legal moves for {robots:,} robots. With no schedule, its score cannot be checked.")
    elif fault is None:
        print(f"Valid for {robots:,} robots: {finished} tasks in {steps:,} steps.")
    else:
        print(f"Illegal: {fault}. Under the League's rules, it finishes {finished} tasks.")
    return fault is None and not is_false
