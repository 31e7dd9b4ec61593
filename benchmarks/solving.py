"""The solver against other solvers' costs, on the files that `benchmarks/search.py` describes.

`pogema` needs a clone of pogema-benchmark, in the folder that `JAXSIM_POGEMA` names.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import jax
import numpy as np

import jaxsim
from benchmarks.race import ROOT, Report
from benchmarks.release import RELEASE, unpacked
from benchmarks.search import WAREHOUSE, Figures, as_a_command, folder, references, scenario_of
from jaxsim.pogema.suites import Instances, find_suites
from jaxsim.scenarios.classical import facing_right


def anytime() -> Report:
    """`jaxsim solve` for 10 s, beside the release's. The delays are the cost less its bound."""
    over_release, over_peers, first_plans = [], [], []
    for row in references("anytime.csv"):
        now, then = (_command(code, *_files(row), "--time-limit", 10) for code in _both())
        delays = [each["sum_of_costs"] - each["lower_bound"] for each in (now, then)]
        peers = min(int(row["lacam3"]), int(row["lns2"]))
        over_release.append(delays[0] / delays[1])
        over_peers.append(now["sum_of_costs"] / peers)
        first_plans.append(now["history"][0][0] / then["history"][0][0])
        cells = [row["map"], row["agents"], *delays, peers - int(row["lower_bound"])]
        cells += [f"{each['history'][0][0]:.2f} | {each['whole']:.1f}" for each in (now, then)]
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    return {}, {
        f"delays over {RELEASE}'s, geometric mean": statistics.geometric_mean(over_release),
        "the same, worst": max(over_release),
        "cost over the peers' better, geometric mean": statistics.geometric_mean(over_peers),
        f"time to the first plan over {RELEASE}'s, worst": max(first_plans),
    }


def solver_start() -> Report:
    """The whole of `jaxsim solve --time-limit 1`, on a shape that was never compiled."""
    flags = (
        *_files({"map": "den312d", "scen": "den312d-random-1.scen", "agents": 400}),
        "--time-limit",
        1,
    )
    with tempfile.TemporaryDirectory() as empty:
        runs = [_command(ROOT, *flags, NUMBA_CACHE_DIR=empty) for _ in range(2)]
    then = _command(unpacked(), *flags)
    return {}, {
        "seconds to compile, once after an install": runs[0]["compile_seconds"],
        "seconds of the command after that": runs[1]["whole"],
        f"over {RELEASE}'s": runs[1]["whole"] / then["whole"],
    }


def crowded() -> Report:
    """First plans within 10 s, for three draws of starts and goals on most of a map's cells."""
    figures, solved = {}, 0
    for name in "random-32-32-20", "room-32-32-4", "maze-32-32-2", "maze-32-32-4":
        walls = jaxsim.load_map(folder() / f"maps/{name}.map")
        free = np.argwhere(~np.asarray(walls))
        for share in 0.6, 0.75, 0.9:
            seconds = []
            for rng in map(np.random.default_rng, range(100, 103)):
                starts, goals = (rng.permutation(free)[: int(share * len(free))] for _ in range(2))
                scenario = jaxsim.Scenario.create(walls=walls, starts=starts, goals=goals)
                seconds.append(_first_plan(scenario))
            figures[f"{name}, {share:.0%} full: most seconds"] = max(seconds)
            solved += int(np.isfinite(seconds).sum())
    return {}, figures | {"of 36, solved": solved}


def other_rules() -> Report:
    return {}, as_a_command(_turning_and_delays)


def solver() -> Report:
    return {}, as_a_command(_against_lacam) | as_a_command(_against_optima)


def puzzles() -> Report:
    return {}, as_a_command(_tight_puzzles)


def warehouse() -> Report:
    """10,000 agents for a minute, beside the release."""
    files = folder() / f"maps/{WAREHOUSE}.map", folder() / f"other/{WAREHOUSE}-10000agents-1.scen"
    figures = {}
    for name, code in zip(("today", RELEASE), _both(), strict=True):
        plan = _command(code, "--map", files[0], "--scen", files[1], "--time-limit", 60)
        figures |= {
            f"{name}: seconds to the first plan": plan["history"][0][0],
            f"{name}: cost over the lower bound": plan["sum_of_costs"] / plan["lower_bound"],
            f"{name}: peak GiB": plan["gib"],
        }
    return {}, figures


def pogema() -> Report:
    return {}, as_a_command(_pogema_stacks)


def _both() -> tuple[Path, Path]:
    return ROOT, unpacked()


def _files(row: dict[str, Any]) -> tuple[Any, ...]:
    files = "--map", folder() / f"maps/{row['map']}.map", "--scen", folder() / "scen" / row["scen"]
    return *files, "--agents", row["agents"]


def _command(code: Path, *flags: Any, **variables: str) -> dict[str, Any]:
    """What the jaxsim in the folder `code` reports, with none of XLA's compilations kept."""
    command = [sys.executable, "-m", "jaxsim", "solve", "--json", *map(str, flags)]
    with tempfile.TemporaryDirectory() as empty:
        started, environment = time.perf_counter(), os.environ | {"XDG_CACHE_HOME": empty}
        child = subprocess.Popen(command, cwd=code, env=environment | variables, stdout=-1)
        report, (*_, usage) = json.load(child.stdout), os.wait4(child.pid, 0)
        return report | {"whole": time.perf_counter() - started, "gib": usage.ru_maxrss / 2**20}


def _turning_and_delays() -> Figures:
    """On three scenarios of random-32-32-20, whose agents stay on their goals."""
    ratios: dict[str, list[float]] = {"turning, over pibt's cost": [], "delays, over none": []}
    for number in range(1, 4):
        row, options = (
            {"map": "random-32-32-20", "scen": f"random-{number}"},
            {"observation": "none"},
        )
        robots = facing_right(scenario_of(row | {"agents": 200}))
        fleet = jaxsim.make("Fleet-v0", scenarios=robots, on_goal="stay", max_steps=512, **options)
        players = {"name": "solve", "time_limit": 5}, "pibt"
        ours, theirs = jaxsim.evaluate(fleet, list(players), episodes=4, progress=False)
        print(f"    turning, solved: {ours['success']}; by pibt: {theirs['success']}")
        ratios["turning, over pibt's cost"].append(ours["sum_of_costs"] / theirs["sum_of_costs"])

        plan = jaxsim.solve(agents := scenario_of(row | {"agents": 50}), 1)
        env, params = jaxsim.make(
            "Pathfinding-v0", scenarios=agents, delay_probability=0.1, **options
        )
        batch, policy = jaxsim.Batch(env, 2048, autoreset="off"), jaxsim.follow_plan(plan)
        metrics = jax.vmap(env.metrics)(
            jaxsim.rollout(jax.random.key(0), batch, policy, params, 128)[0]
        )
        assert metrics["success"].all()
        ratios["delays, over none"].append(
            float(metrics["sum_of_costs"].mean()) / plan.sum_of_costs
        )
    return {name: statistics.geometric_mean(each) for name, each in ratios.items()}


class _Solved(Exception):
    """Ends a search at its first plan."""


def _first_plan(scenario: jaxsim.Scenario) -> float:
    """Its seconds, or infinity if there is none in 10 s."""

    def stop(cost: int) -> None:
        raise _Solved

    jaxsim.solve(scenario, 0)  # which loads the solver
    started = time.perf_counter()
    try:
        jaxsim.solve(scenario, 10, on_gain=stop)
    except _Solved:
        return time.perf_counter() - started
    return np.inf


def _against_lacam() -> Figures:
    solved = {"LaCAM's": [], "the others": []}
    for row in references("lacam.csv"):
        seconds = _first_plan(scenario_of(row))
        solved["LaCAM's" if row["sum_of_costs"] else "the others"].append(seconds < np.inf)
        print(f"    {row['map']}, {row['agents']}: {seconds:.2f} s", flush=True)
    return {f"of {len(found)}, {name}, solved": sum(found) for name, found in solved.items()}


def _against_optima() -> Figures:
    rows = references("optimal.csv")
    costs = [jaxsim.solve(scenario_of(row), 1).sum_of_costs for row in rows]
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
