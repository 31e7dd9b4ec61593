"""What is lowered for an accelerator, run on the CPU, gives the CPU's results."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsim
from benchmarks.lowerings import lowered_for
from jaxsim.adapters.controlled import make_view, step_world
from jaxsim.search.distances import fields, octile, wavefront
from jaxsim.search.distances.graph import build_graph
from tests.helpers import assert_same, key, pick
from tests.stored import test_observations
from tests.stored.test_episodes import DIGESTS, digest, episodes


def assert_as_on_cpu(platform, function, *args):
    assert_same(*jax.device_get((jax.jit(function)(*args), lowered_for(platform, function)(*args))))


@pytest.mark.parametrize(
    ("platform", "name"),
    [
        ("cuda", "small"),
        ("cuda", "crowded"),
        ("cuda", "walls"),
        ("cuda", "weighted lists"),
        ("cuda", "robots"),
        ("tpu", "maze"),
        ("tpu", "food stack"),
    ],
)
def test_episodes(platform, name):
    assert digest(lowered_for(platform, episodes(name))()) == DIGESTS[name]


@pytest.mark.parametrize(
    "name",
    ["pogema", "intents", "Fleet, guided", "Landmarks", "Foraging, grid", "Tag", "rware, crowded"],
)
def test_every_kind_of_observation(name):
    found = lowered_for("cuda", test_observations.episodes(name))()
    assert digest(found) == test_observations.DIGESTS[name]


def test_pibt():
    walls = np.eye(7, 9, 2, dtype=bool)
    options = {"num_agents": 30, "on_goal": "next", "observation": "none", "max_steps": 10}
    env, params = jaxsim.make("Pathfinding-v0", walls=walls, **options)

    def play(params):
        batch = jaxsim.Batch(env, 7, autoreset="off")
        return jaxsim.rollout(key(), batch, "pibt", params, 12, lambda state, ts: state.positions)

    assert_as_on_cpu("cuda", play, params)


def test_one_world_resets_outside_any_vmap():
    view = make_view(
        *jaxsim.make("Pathfinding-v0", size=3, num_agents=1, layout="empty", max_steps=1), "team"
    )

    def step(view):
        world, _ = view.start(key())
        return step_world(view, key(1), world, jnp.zeros(1, jnp.int32), autoreset=True)

    assert_as_on_cpu("cuda", step, view)


def test_searches():
    rng = np.random.default_rng(0)
    walls = rng.random((37, 45)) < 0.3
    graph, cells = build_graph(walls), rng.choice(np.argwhere(~walls), (2, 300)).astype(np.int32)
    (starts, goals), eight = graph.nodes(cells), octile.eight_neighbours(graph)

    def search(walls, sweeps, neighbours):
        return (
            jaxsim.grid.Directions.create(walls, cells[0]),
            fields.fields(neighbours, graph.node_at, goals),
            wavefront.distances(wavefront.search(neighbours, goals), starts, np.arange(len(goals))),
            octile.costs_from(sweeps, eight, goals[:20], 45),
        )

    assert_as_on_cpu("cuda", search, walls, octile.plan_sweeps(graph, eight), graph.neighbours)


def test_one_trace_lowers_to_each_platforms_own_program():
    env, params = jaxsim.make("Pathfinding-v0", size=9, num_agents=5, layout="empty")
    state, ts = jax.eval_shape(env.reset, key(), params)
    traced = jax.jit(env.step).trace(key(), state, ts.outcome, params)
    cpu, cuda = (traced.lower(lowering_platforms=(name,)).as_text() for name in ("cpu", "cuda"))
    assert "stablehlo.while" in cpu
    assert "stablehlo.while" not in cuda


@pytest.mark.parametrize("impl", ["rbg", "unsafe_rbg"])
def test_a_world_comes_whole_from_one_draw_when_equal_keys_draw_differently(impl):
    worlds = [jaxsim.Scenario.create(size=9, starts=[(i, 0)], goals=[(i, 8)]) for i in range(9)]
    env, params = jaxsim.make("Pathfinding-v0", scenarios=worlds, observation="vector", max_steps=3)
    batch = jaxsim.Batch(env, 8)
    state, _ = batch.reset(key(), params)
    state = state.replace(time=jnp.array([0, 2, 0, 0, 2, 0, 0, 0], jnp.int32))

    def step(words):
        waits = jnp.zeros((8, 1), jnp.int32)
        return batch.step(jax.random.wrap_key_data(words, impl=impl), state, waits, params)

    seeds = jax.random.key_data(jax.random.split(jax.random.key(0, impl=impl), 6))
    after, ts = lowered_for("cuda", functools.partial(jax.lax.map, step))(seeds)
    for rows in (after.positions[..., 0, 0], after.goals[..., 0, 0], ts.obs[..., 0, 0]):
        np.testing.assert_array_equal(rows, after.scenario_index)
    assert pick(after, 0).time.tolist() == [1, 0, 1, 1, 0, 1, 1, 1]
    assert len(np.unique(after.scenario_index[:, 4])) > 1
