"""Search, on the MovingAI benchmark in the folder that `JAXSIM_MOVINGAI` names.

It holds `maps/` and `scen/`, and reference costs by map, scen and agents: `lacam.csv` and
`optimal.csv`. The scenario of 10,000 agents is in `other/`.
"""

import csv
import multiprocessing
import os
import resource
import statistics
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import jax
import numpy as np

import jaxsim
from benchmarks.race import Contender, Report, race
from benchmarks.worker import Trial
from jaxsim._episodes import play_episodes
from jaxsim.cli._runtime import configure_jax

Figures = dict[str, float]
WAREHOUSE = "warehouse-20-40-10-2-2"


def distances() -> Report:
    ways = {way: Contender("search:fields", {"way": way}, cores=2) for way in ("jaxsim", "SciPy")}
    results = race(ways, rounds=11)
    return results, {"times SciPy": results["jaxsim"].over(results["SciPy"])}


def solver() -> Report:
    return {}, _as_a_command(_against_lacam) | _as_a_command(_against_optima)


def warehouse() -> Report:
    return {}, _as_a_command(_ten_thousand_agents)


def lifelong() -> Report:
    return {}, _as_a_command(_lifelong)


def fields(way: str) -> Trial:
    """1,000 distance fields on den520d. SciPy's graph is built beforehand, in its favour."""
    scenario = jax.device_get(_scenario({"map": "den520d", "scen": "random-1", "agents": 1000}))
    walls, goals = scenario.walls, scenario.goals
    if way == "jaxsim":
        return Trial(lambda: jaxsim.distance_fields(walls, goals).block_until_ready(), len(goals))

    from scipy.sparse import csgraph, csr_array

    nodes = np.where(walls, -1, np.cumsum(~walls).reshape(walls.shape) - 1)
    ends = np.hstack([[a[:-1].ravel(), a[1:].ravel()] for a in (nodes, nodes.T)])
    ends = ends[:, (ends >= 0).all(axis=0)].astype(np.int32)
    edges = np.hstack([ends, ends[::-1]])
    graph = csr_array((np.ones(edges.shape[1]), edges), shape=[(~walls).sum()] * 2)
    sources = nodes[*goals.T]
    ours = np.asarray(jaxsim.distance_fields(walls, goals[:32]))[:, ~walls]
    np.testing.assert_array_equal(ours, csgraph.dijkstra(graph, indices=sources[:32]))
    return Trial(lambda: csgraph.dijkstra(graph, indices=sources), len(goals))


def _as_a_command(measure: Callable[[], Figures]) -> Figures:
    """In a fresh process, with a device for each core."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), configure_jax) as pool:
        return pool.submit(measure).result()


def _folder() -> Path:
    return Path(os.environ["JAXSIM_MOVINGAI"])


def _references(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader((_folder() / name).read_text().splitlines()))


def _scenario(row: dict[str, Any]) -> jaxsim.Scenario:
    files = "maps/{map}.map".format(**row), "scen/{map}-{scen}.scen".format(**row)
    return jaxsim.load_scenario(*(_folder() / file for file in files), int(row["agents"]))


def _against_lacam() -> Figures:
    ratios, seconds, same_bounds, beyond = [], [], 0, 0
    for row in _references("lacam.csv"):
        plan = jaxsim.solve(_scenario(row), time_limit=10)
        same_bounds += plan.lower_bound == int(row["lower_bound"])
        if row["sum_of_costs"]:
            seconds.append(plan.seconds)
            ratios += [plan.sum_of_costs / int(row["sum_of_costs"])] * plan.solved
        else:
            beyond += plan.solved
        costs = f"{plan.sum_of_costs} against {row['sum_of_costs'] or 'none'}"
        print(f"    {row['map']}, {row['agents']}: {costs}, {plan.seconds:.1f} s", flush=True)
    return {
        "instances that LaCAM solved": len(seconds),
        "of those, solved": len(ratios),
        "others solved": beyond,
        "cost over LaCAM's, geometric mean": statistics.geometric_mean(ratios),
        "cost over LaCAM's, worst": max(ratios),
        "equal lower bounds": same_bounds,
        "most seconds": max(seconds),
    }


def _against_optima() -> Figures:
    rows = _references("optimal.csv")
    costs = [jaxsim.solve(_scenario(row), time_limit=1).sum_of_costs for row in rows]
    ratios = [c / int(row["sum_of_costs"]) for c, row in zip(costs, rows, strict=True) if c >= 0]
    return {
        "instances with a known optimum": len(rows),
        "of those, solved in 1 s": len(ratios),
        "cost over the optimum, least": min(ratios),
        "cost over the optimum, geometric mean": statistics.geometric_mean(ratios),
    }


def _ten_thousand_agents() -> Figures:
    files = f"maps/{WAREHOUSE}.map", f"other/{WAREHOUSE}-10000agents-1.scen"
    scenario = jaxsim.load_scenario(*(_folder() / file for file in files))
    plan = jaxsim.solve(scenario, max_iterations=1)
    return {
        "solved": plan.solved,
        "cost over the lower bound": plan.sum_of_costs / plan.lower_bound,
        "seconds": plan.seconds,
        "peak GiB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
    }


def _lifelong() -> Figures:
    figures = {}
    for name, agents in (("random-32-32-10", 400), (WAREHOUSE, 1000)):
        walls = jaxsim.load_map(_folder() / f"maps/{name}.map")
        options = {"num_agents": agents, "on_goal": "next", "observation": "none"}
        env, params = jaxsim.make("Pathfinding-v0", walls=walls, max_steps=1000, **options)
        batch = jaxsim.Batch(env, 4, autoreset="off")
        played = play_episodes(jax.random.key(0), batch, "pibt", params)
        figures[f"goals per step, {name}"] = float(played.metrics["throughput"].mean())
        figures[f"collisions, {name}"] = int(played.metrics["collisions"].sum())
    return figures
