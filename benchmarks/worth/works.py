"""The work that the pieces were added for, in small batches and with as little else as can be."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

import jaxsim
from benchmarks import cliffs, workloads
from benchmarks.compiled import compiled_trial
from benchmarks.worker import Trial
from benchmarks.workloads import HARVEST, LARGE, SMALL, TINY
from jaxsim import grid
from jaxsim.policies.rollout import advance, begin, resolve_policy
from jaxsim.search.costs.cheapest import Fields
from jaxsim.search.distances import fields, graph, octile
from jaxsim.sharding import WorldMapper

SPARSE = {"size": 256, "num_agents": 32}


def steps(worlds: int, steps: int = 64, **options: Any) -> Trial:
    return workloads.scanned(worlds, resets=False, steps=steps, **options)


def resets(worlds: int, **options: Any) -> Trial:
    """One world after another, as an auto-reset makes them."""
    env, params = jaxsim.make("Pathfinding-v0", **options)

    def run(keys: Array, params: Any) -> Any:
        return lax.map(lambda key: env.reset(key, params), keys)

    return compiled_trial(run, (_keys(worlds), params), 1)


def first_steps() -> Trial:
    """A rollout with auto-reset, which holds a reset twice."""
    env, params = jaxsim.make("Pathfinding-v0", observation="none", **TINY)

    def run(key: Array, params: Any) -> Any:
        return jaxsim.rollout(key, jaxsim.Batch(env, 8), "random", params, 16)

    return compiled_trial(run, (jax.random.key(0), params), 1)


def planned_steps() -> Trial:
    env, params = jaxsim.make("Fleet-v0", observation="none", **SMALL)
    worlds, policy = WorldMapper(jaxsim.Batch(env, 4, autoreset="off")), resolve_policy("pibt")
    first = jax.jit(begin, static_argnums=1)(jax.random.key(0), worlds, policy, params)

    def run(first: Any, keys: Array, params: Any) -> Any:
        def step(play: Any, key: Array) -> tuple[Any, None]:
            return advance(key, worlds, policy, params, play)[0], None

        return lax.scan(step, first, keys)[0]

    return compiled_trial(run, (first, _keys(16), params), 1)


def directions(side: int, goals: int, worlds: int = 0) -> Trial:
    """With `worlds`, under `vmap`."""
    walls, cells = _map(side, goals * max(worlds, 1))
    search: Any = grid.Directions.create
    if worlds:
        search, cells = jax.vmap(search, (None, 0)), cells.reshape(worlds, goals, 2)
    return compiled_trial(search, (walls, jnp.asarray(cells)), 1)


def distances(diagonal: bool) -> Trial:
    walls, cells = _map(128, 32 if diagonal else 256)
    nodes = graph.build_graph(walls)
    goals = nodes.node_at[*cells.T]
    if not diagonal:
        return compiled_trial(fields.fields, (nodes.neighbours, nodes.node_at, goals), 1)
    neighbours = octile.eight_neighbours(nodes)
    search = partial(octile.costs_from, longest_line=len(walls))
    return compiled_trial(search, (octile.plan_sweeps(nodes, neighbours), neighbours, goals), 1)


def copied_fields() -> Trial:
    """Steps in which one of 400 robots takes over the field of another."""
    goals, table = _map(64, 400)[1], np.arange(400 * 64 * 64, dtype=np.int32).reshape(-1, 1, 64, 64)

    def step(robot: Array, last: Any) -> Any:
        changed = last.goals.at[robot].set(last.goals[-robot])
        table, _ = last._with_copies(changed, jnp.arange(len(changed)) == robot)
        return last.replace(goals=changed, table=table)

    first = jax.device_put(Fields(table[0], table[0], goals, table))
    return compiled_trial(lambda first: lax.fori_loop(1, 65, step, first), (first,), 1)


def runners() -> Trial:
    rng = np.random.default_rng(0)
    positions, marks = (rng.integers(0, 1024, (n, 2), np.int32) for n in (2**18, 1000))
    args = jax.device_put((rng.integers(-1, 2, positions.shape, np.int32), positions, marks))
    return compiled_trial(lambda a, p, m: jaxsim.landmark_step(a, p, (0, 1023), m), args, 1)


def _keys(count: int) -> Array:
    return jax.random.split(jax.random.key(0), count)


def _map(side: int, count: int) -> tuple[Any, Any]:
    """Walls on 30% of the cells, and `count` free cells."""
    rng = np.random.default_rng(0)
    walls = rng.random((side, side)) < 0.3
    return walls, rng.choice(np.argwhere(~walls), count).astype(np.int32)


WORKS: dict[str, Callable[[], Trial]] = {
    "small": partial(steps, 32, **SMALL),
    "large": partial(steps, 2, **LARGE),
    "one-world": partial(steps, 1, 1024, tie_break="random", **TINY),
    "sparse": partial(steps, 16, **SPARSE),
    "rware": partial(steps, 512, task="rware-tiny-4ag-v2"),
    "harvest": partial(steps, 64, task=HARVEST),
    "turned": partial(cliffs.viewed, 32, turned=True),
    "sight": partial(cliffs.viewed, 32, turned=True, opaque=True),
    "runners": runners,
    "reset": partial(resets, 32, **SMALL),
    "sparse-reset": partial(resets, 4, **SPARSE),
    "auto-reset": partial(workloads.scanned, 32, steps=32, **SMALL),
    "rollout": first_steps,
    "guides": partial(directions, 32, 64, worlds=16),
    "directions": partial(directions, 256, 64),
    "far-directions": partial(directions, 1024, 1, worlds=2),
    "distances": partial(distances, diagonal=False),
    "diagonals": partial(distances, diagonal=True),
    "pibt-costs": planned_steps,
    "copied-fields": copied_fields,
}
