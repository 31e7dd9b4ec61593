import math
import re
import subprocess
import sys

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsim
from tests.helpers import RIGHT, assert_same, key, pathfinding, play, primitives

SETTINGS = [
    ("Pathfinding-v0", {}),
    ("Pathfinding-v0", {"on_goal": "next", "collisions": "priority", "tie_break": "random"}),
    ("Pathfinding-v0", {"on_goal": "vanish", "collisions": "strict", "layout": "maze"}),
    ("Fleet-v0", {"layout": "empty"}),
    ("Landmarks-v0", {"layout": "rooms"}),
    ("Foraging-v0", {"observation": "window", "view_radius": 5}),
    ("Tag-v0", {"layout": "empty"}),
]


def step_inputs(env, params):
    state, _ = jax.eval_shape(env.reset, key(), params)
    return key(), state, np.zeros(env.num_agents, np.int32), params


@pytest.mark.parametrize(("id", "options"), SETTINGS)
def test_the_traced_step_is_branch_free_and_of_one_size(id, options):
    programs = []
    for size, num_agents in [(256, 2), (256, 5), (256, 16_384), (16, 64)]:
        env, params = jaxsim.make(id, size=size, num_agents=num_agents, **options)
        programs.append(list(primitives(jax.make_jaxpr(env.step)(*step_inputs(env, params)))))
    assert not {"cond", "scan", "sort"} & set().union(*programs)
    assert programs[2] == programs[3]
    # Few agents on a large map have a program of their own, which makes no table of the map.
    assert len(programs[1]) < 1.25 * len(programs[2])


@pytest.mark.parametrize("platform", ["cpu", "cuda", "tpu"])
@pytest.mark.parametrize(("id", "options"), SETTINGS)
def test_no_array_of_the_step_is_quadratic(id, options, platform):
    items = {"Landmarks-v0": {"num_landmarks": 4096}, "Foraging-v0": {"num_food": 4096}}
    env, params = jaxsim.make(id, size=128, num_agents=4096, **options, **items.get(id, {}))
    program = jax.jit(env.step).trace(*step_inputs(env, params))
    # The text of a lowered program shows every array, those inside loops too.
    text = program.lower(lowering_platforms=(platform,)).as_text()
    shapes = set(re.findall(r"tensor<((?:\d+x)+)", text))
    largest = max(math.prod(map(int, shape.split("x")[:-1])) for shape in shapes)
    assert largest == 4096 * np.prod(env.observation_space.shape)


@pytest.mark.parametrize(("id", "options"), SETTINGS)
def test_jitted_and_64_bit_runs_are_identical(id, options):
    actions = np.random.default_rng(0).integers(0, 5, (12, 9))

    def history():
        env, params = jaxsim.make(
            id, size=7, num_agents=9, max_steps=10, step_reward=0.1, **options
        )
        steps = play(env, params, *actions)
        assert_same(*(jax.tree.map(np.zeros_like, steps[index]) for index in (0, -1)))
        return jax.device_get((steps, env.metrics(steps[-1][0])))

    narrow = history()
    with jax.enable_x64():
        assert_same(narrow, history())


def test_an_eager_run_is_identical():
    cells = [(0, 0), (0, 1), (1, 1), (1, 0)]
    env, params = pathfinding(cells, cells[::-1], size=(2, 3), on_goal="vanish", step_reward=0.1)
    actions = np.random.default_rng(0).integers(0, 5, (5, 4))
    with jax.disable_jit():
        eager = play(env, params, *actions)
    assert_same(eager, play(env, params, *actions))


def test_five_spellings_of_a_scalar_share_one_trace():
    env, params = pathfinding([(0, 0)], [(0, 1)], size=(1, 3))
    state, _ = env.reset(key(), params)
    chex.clear_trace_counter()
    step = jax.jit(chex.assert_max_traces(env.step, n=1))
    for two in (2, 2.0, np.float64(2), jnp.array(2.0), jnp.array([2.0])):
        values = {"goal_reward": two, "max_steps": two}
        made = pathfinding([(0, 0)], [(0, 1)], size=(1, 3), **values)[1]
        for spelled in (made, params.replace(**values)):
            assert step(key(), state, jnp.array([RIGHT]), spelled)[1].reward.item() == 2


def test_a_fresh_state_can_be_donated():
    env, params = jaxsim.make("Pathfinding-v0", walls=np.zeros((3, 3)), num_agents=2)
    step = jax.jit(env.step, donate_argnums=1)
    results = [
        step(key(), env.reset(key(), params)[0], jnp.array([1, 2]), params) for _ in range(2)
    ]
    assert_same(*results)


@pytest.mark.parametrize("id", ["Pathfinding-v0", "Landmarks-v0"])
@pytest.mark.parametrize(("observation", "num_agents"), [("window", 1), ("vector", 7), ("none", 3)])
def test_observations_lie_in_their_spaces(id, observation, num_agents):
    cells = [(3, 8), (0, 0), *((1, col) for col in range(5))]
    world = jaxsim.Scenario.create(
        size=(4, 9), starts=cells[:num_agents], goals=np.roll(cells, -1, 0)[:num_agents]
    )
    env, params = jaxsim.make(id, scenarios=world, observation=observation)
    for state, ts in play(env, params, *np.random.default_rng(0).integers(0, 5, (5, num_agents))):
        assert len(ts.obs) == num_agents
        assert ts.obs.dtype == env.observation_space.dtype
        assert all(obs in env.observation_space for obs in np.asarray(ts.obs))
        assert ts.action_mask.shape == (num_agents, env.action_space.n)
        assert np.asarray(env.global_observation(state, params)) in env.global_space


@pytest.mark.parametrize(
    ("actions", "message"),
    [([1.0], "integers"), ([True], "integers"), ([1, 1], "shape"), (1, "shape")],
)
def test_bad_actions(actions, message):
    with pytest.raises(ValueError, match=message):
        play(*pathfinding([(0, 0)], [(0, 1)], size=(1, 3)), actions)


def test_reset_to_takes_only_the_envs_shape():
    env, params = jaxsim.make("Pathfinding-v0", size=3, num_agents=1)
    with pytest.raises(ValueError, match=r"\(2, 2\).*\(3, 3\)"):
        env.reset_to(key(), jaxsim.Scenario.create(size=2, starts=[(0, 0)]), params)


def test_a_subclass_changes_only_the_reward():
    class Eastward(type(jaxsim.make("Pathfinding-v0")[0])):
        def reward(self, before, actions, after, params):
            return after.positions[:, 1] - before.positions[:, 1]

    jaxsim.register("Eastward-v0", Eastward)
    world = jaxsim.Scenario.create(size=(1, 4), starts=[(0, 0)], goals=[(0, 3)])
    history = play(*jaxsim.make("Eastward-v0", scenarios=world, max_steps=2), *[[RIGHT]] * 3)
    assert [ts.reward.item() for _, ts in history] == [0, 1, 1, 0]


def test_importing_registers_the_tasks_and_touches_no_device_no_setting_and_no_extra():
    code = """
import sys, gymnasium, jax
settings = dict(jax.config.values)
import jaxsim
assert settings.items() <= jax.config.values.items()
assert "jaxsim/Pathfinding-v0" in gymnasium.registry
late = {"jaxsim.adapters", "jaxsim.envs", "matplotlib", "optax", "orbax", "scipy.stats", "typer"}
assert not late & sys.modules.keys()
jax.config.update("jax_num_cpu_devices", 3)  # an error once a backend has started
import jaxsim.adapters
assert not {"gymnax", "pettingzoo", "jaxmarl", "stable_baselines3", "torch"} & sys.modules.keys()
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
