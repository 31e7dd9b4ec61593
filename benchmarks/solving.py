"""The solver against other solvers' costs, on the files that `benchmarks/search.py` describes.

`pogema` needs a clone of pogema-benchmark, in the folder that `JAXSIM_POGEMA` names.
"""

import os
import resource
import statistics
import tempfile
from pathlib import Path

import jax
import numpy as np
from matplotlib.figure import Figure

import jaxsim
from benchmarks.race import ROOT, Report
from benchmarks.search import (
    Figures,
    as_a_command,
    crowded_warehouse,
    folder,
    references,
    scenario_of,
)
from jaxsim.pogema.suites import Instances, find_suites
from jaxsim.runtime.compilations import releasing_compilations


def anytime() -> Report:
    return {}, as_a_command(_against_anytime_solvers) | as_a_command(_cold_compilation)


def solver() -> Report:
    return {}, as_a_command(_against_lacam) | as_a_command(_against_optima)


def puzzles() -> Report:
    return {}, as_a_command(_tight_puzzles)


def warehouse() -> Report:
    return {}, as_a_command(_ten_thousand_agents)


def pogema() -> Report:
    return {}, as_a_command(_pogema_stacks)


def _against_anytime_solvers() -> Figures:
    ratios: dict[int, list[float]] = {10: [], 1: []}
    figure = Figure(figsize=(9, 4.2), layout="constrained")
    axes, overrun = figure.subplots(), 0.0
    for number, row in enumerate(releasing_compilations(references("anytime.csv"))):
        name, reference = (
            f"{row['map']}, {row['agents']}",
            min(int(row["lacam3"]), int(row["lns2"])),
        )
        plans = {limit: jaxsim.solve(scenario_of(row), limit) for limit in ratios}
        for limit, plan in plans.items():
            ratios[limit].append(plan.sum_of_costs / reference if plan.solved else np.inf)
            overrun = max(overrun, plan.seconds / limit)
        print(f"    {name:32}{ratios[10][-1]:8.3f}{ratios[1][-1]:8.3f}", flush=True)
        seconds, costs = np.array([*plans[10].history, (10, plans[10].sum_of_costs)]).T
        axes.step(
            seconds, costs / reference, "--" if number >= 10 else "-", where="post", label=name
        )
    axes.axhline(1, color="black", linewidth=1)
    axes.set(xscale="log", xlabel="seconds", ylim=(None, 1.3))
    axes.set_ylabel("cost over the better of LaCAM3 and MAPF-LNS2")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", title="map, agents", fontsize=8)
    figure.savefig(ROOT / "benchmarks/results/anytime.png", dpi=110)
    return {
        **{f"{n} s, geometric mean": statistics.geometric_mean(x) for n, x in ratios.items()},
        **{f"{n} s, worst": max(x) for n, x in ratios.items()},
        "most seconds over the limit": overrun,
    }


def _cold_compilation() -> Figures:
    with tempfile.TemporaryDirectory() as empty:
        jax.config.update("jax_compilation_cache_dir", empty)
        plan = jaxsim.solve(scenario_of({"map": "den520d", "scen": "random-1", "agents": 1000}), 3)
    return {"seconds to compile, cold": plan.compile_seconds}


class _Solved(Exception):
    """Ends a search at its first plan."""


def _stop(cost: int) -> None:
    raise _Solved


def _against_lacam() -> Figures:
    solved = {"LaCAM's": [], "the others": []}
    for row in releasing_compilations(references("lacam.csv")):
        try:
            found = jaxsim.solve(scenario_of(row), 10, on_gain=_stop).solved
        except _Solved:
            found = True
        solved["LaCAM's" if row["sum_of_costs"] else "the others"].append(found)
        print(f"    {row['map']}, {row['agents']}: {'solved' if found else 'UNSOLVED'}", flush=True)
    return {f"of {len(found)}, {name}, solved": sum(found) for name, found in solved.items()}


def _against_optima() -> Figures:
    rows = references("optimal.csv")
    costs = [jaxsim.solve(scenario_of(row), 1).sum_of_costs for row in releasing_compilations(rows)]
    ratios = [c / int(row["sum_of_costs"]) for c, row in zip(costs, rows, strict=True) if c >= 0]
    return {
        "instances with a known optimum": len(rows),
        "of those, solved in 1 s": len(ratios),
        "of those, optimal": ratios.count(1),
        "cost over the optimum, least": min(ratios),
        "% over the optimum, geometric mean": 100 * (statistics.geometric_mean(ratios) - 1),
        "% over the optimum, most": 100 * (max(ratios) - 1),
    }


def _tight_puzzles() -> Figures:
    figures = {}
    for path in sorted((folder() / "other/puzzles").glob("*.map")):
        plan = jaxsim.solve(jaxsim.load_scenario(path, path.with_suffix(".scen")))
        names = "sum_of_costs", "makespan", "seconds"
        figures |= {f"{path.stem}: {name}": getattr(plan, name) for name in names}
    return figures


def _ten_thousand_agents() -> Figures:
    plan = jaxsim.solve(crowded_warehouse(), 300)
    (first_seconds, first_cost), *_ = plan.history
    return {
        "seconds to the first plan": first_seconds,
        "its cost over the lower bound": first_cost / plan.lower_bound,
        "seconds": plan.seconds,
        "cost over the lower bound": plan.sum_of_costs / plan.lower_bound,
        "peak GiB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
    }


def _pogema_stacks() -> Figures:
    """With no plan of at most 128 steps, the agents wait out the episode, as LaCAM's did."""
    figures = {}
    for suite, agents in ("puzzles", 4), ("mazes", 64):
        path = find_suites(Path(os.environ["JAXSIM_POGEMA"]), [suite])[suite]
        episodes = Instances(suite, path, "mapf", agents, None)
        count, steps = len(episodes.instances), episodes.steps
        plans = jaxsim.solve(episodes.stack, time_limit=count)
        in_time = plans.solved & (plans.makespan <= steps)
        figures |= {
            f"{suite}: CSR": in_time.mean(),
            f"{suite}: SoC": np.where(in_time, plans.sum_of_costs, agents * steps).mean(),
            f"{suite}: unsolved": int((~plans.solved).sum()),
            f"{suite}: proven to have no plan": sum("exists" in why for why in plans.reason),
            f"{suite}: seconds an instance": plans.seconds / count,
        }
    return figures
