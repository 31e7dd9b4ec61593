"""Search, on the MovingAI benchmark in the folder that `JAXSIM_MOVINGAI` names.

It holds `maps/` and `scen/`, and reference costs by map, scen and agents: `anytime.csv`,
`lacam.csv` and `optimal.csv`. The scenario of 10,000 agents is in `other/`, and so are `puzzles/`.
"""

import csv
import multiprocessing
import os
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import jax
import numpy as np

import jaxsim
from benchmarks.lowerings import lowered_for
from benchmarks.race import Contender, Report, race
from benchmarks.worker import Trial
from jaxsim.cli.runtime import configure_jax
from jaxsim.policies.episodes import _begin, _play_piece, episode_batch, play_episodes
from jaxsim.policies.rollout import resolve_policy

Figures = dict[str, float]
WAREHOUSE = "warehouse-20-40-10-2-2"


def distances() -> Report:
    ways = {way: Contender("search:fields", {"way": way}, cores=2) for way in ("jaxsim", "SciPy")}
    results = race(ways, rounds=11)
    return results, {"times SciPy": results["jaxsim"].over(results["SciPy"])}


def lifelong() -> Report:
    return {}, as_a_command(_lifelong)


def pibt() -> Report:
    return {}, as_a_command(_pibt_set_up) | as_a_command(_through_the_cuda_lowering)


def fields(way: str) -> Trial:
    """1,000 distance fields on den520d. SciPy's graph is built beforehand, in its favour."""
    scenario = jax.device_get(scenario_of({"map": "den520d", "scen": "random-1", "agents": 1000}))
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


def as_a_command(measure: Callable[[], Figures]) -> Figures:
    """In a fresh process, with a device for each core."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), configure_jax) as pool:
        return pool.submit(measure).result()


def folder() -> Path:
    return Path(os.environ["JAXSIM_MOVINGAI"])


def references(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader((folder() / name).read_text().splitlines()))


def scenario_of(row: dict[str, Any]) -> jaxsim.Scenario:
    scen = row["scen"] if row["scen"].endswith(".scen") else "{map}-{scen}.scen".format(**row)
    files = f"maps/{row['map']}.map", f"scen/{scen}"
    return jaxsim.load_scenario(*(folder() / file for file in files), int(row["agents"]))


def crowded_warehouse() -> jaxsim.Scenario:
    files = f"maps/{WAREHOUSE}.map", f"other/{WAREHOUSE}-10000agents-1.scen"
    return jaxsim.load_scenario(*(folder() / file for file in files))


def _pibt_set_up() -> Figures:
    env, params = jaxsim.make("Pathfinding-v0", size=1024, num_agents=10_000, max_steps=1)
    started = time.process_time()
    played = play_episodes(jax.random.key(0), episode_batch(env, 1), "pibt", params)
    return {
        "10,000 on 1,024x1,024: set-up seconds": played.setup_seconds,
        "CPU seconds, with compiling": time.process_time() - started,
        "peak GiB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
    }


def _through_the_cuda_lowering() -> Figures:
    """The episode of `jaxsim run --policy pibt` on the crowded warehouse, in both lowerings."""
    env, params = jaxsim.make("Pathfinding-v0", scenarios=crowded_warehouse())
    batch, policy, key = episode_batch(env, 1), resolve_policy("pibt"), jax.random.key(0)

    def episode(params: Any) -> Any:
        begin_key, steps_key = jax.random.split(key)
        tally = _begin(begin_key, batch, policy, params)
        tally = _play_piece(steps_key, batch, policy, params, tally, 0, params.max_steps)
        return jax.vmap(env.metrics)(tally.play.state)

    on_cpu = play_episodes(key, batch, "pibt", params).metrics
    return {
        f"{name}, {platform}": float(metrics[name][0])
        for name, lowered in lowered_for("cuda", episode)(params).items()
        for platform, metrics in (("cpu", on_cpu), ("cuda", {name: lowered}))
    }


def _lifelong() -> Figures:
    figures = {}
    for name, agents in (("random-32-32-10", 400), (WAREHOUSE, 1000)):
        walls = jaxsim.load_map(folder() / f"maps/{name}.map")
        options = {"num_agents": agents, "on_goal": "next", "observation": "none"}
        env, params = jaxsim.make("Pathfinding-v0", walls=walls, max_steps=1000, **options)
        batch = jaxsim.Batch(env, 4, autoreset="off")
        played = play_episodes(jax.random.key(0), batch, "pibt", params)
        figures[f"goals per step, {name}"] = float(played.metrics["throughput"].mean())
        figures[f"collisions, {name}"] = int(played.metrics["collisions"].sum())
    return figures
