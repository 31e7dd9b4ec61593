import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsim
from jaxsim.render import record

WORLD = {"size": 3, "starts": [(0, 0), (1, 1)], "goals": [(2, 2), (2, 1)]}


def test_equal_envs_hash_alike():
    a, _ = jaxsim.make("Pathfinding-v0", size=8, num_agents=4, max_steps=5)
    b, _ = jaxsim.make("Pathfinding-v0", size=[8, 8], num_agents=np.int64(4), density=0.1)
    assert len({a, b}) == 1
    with pytest.raises(AttributeError):
        a.num_agents = 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"num_agent": 3}, "Did you mean 'num_agents'"),
        ({"layout": "mase"}, "Did you mean 'maze'"),
        ({"on_goal": "finish"}, "next, stay, vanish"),
        ({"size": 8193}, "at most 8,192"),
        ({"size": (1, 2, 3)}, "height, width"),
        ({"size": "big"}, "must hold numbers"),
        ({"size": 8192, "num_agents": 2**22 + 1}, "at most 4,194,304"),
        ({"size": 8192, "num_agents": 2**22, "view_radius": 500}, "GiB"),
        ({"num_agents": 0}, "at least 1"),
        ({"num_agents": True}, "must be a number"),
        ({"num_active": 65}, "at most 64"),
        ({"max_steps": 2.5}, "whole number"),
        ({"max_steps": 2**40}, "at most"),
        ({"density": 1.5}, "at most 1"),
        ({"goal_reward": float("nan")}, "finite"),
        ({"goal_reward": [1, 2]}, "one number"),
        ({"walls": np.zeros((9, 9)), "size": 10}, "the env's size"),
        ({"scenario_weights": [1]}, "needs scenarios"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        jaxsim.make("Pathfinding-v0", **options)


def test_bad_ids():
    with pytest.raises(ValueError, match="Did you mean 'Pathfinding-v0'"):
        jaxsim.make("pathfinding")
    with pytest.raises(ValueError, match="already registered"):
        jaxsim.register("Pathfinding-v0", jaxsim.Env)
    with pytest.raises(ValueError, match="Name-v0"):
        jaxsim.register("Walk", jaxsim.Env)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"max_step": 3}, "Did you mean 'max_steps'"),
        ({"num_agents": 3}, "pass it to jaxsim.make"),
        ({"walls": np.zeros((3, 3))}, "not both"),
        ({"scenario_weights": [0]}, "not all zero"),
        ({"scenario_weights": [1, 1]}, "1 scenarios"),
    ],
)
def test_bad_replacements(change, message):
    _, params = jaxsim.make("Pathfinding-v0", scenarios=jaxsim.Scenario.create(**WORLD))
    with pytest.raises(ValueError, match=message):
        params.replace(**change)


def test_smaller_scenarios_are_padded_and_larger_ones_refused():
    _, params = jaxsim.make("Pathfinding-v0", scenarios=jaxsim.Scenario.create(**WORLD))
    small = jaxsim.Scenario.create(size=2, starts=[(0, 0)], goals=[(1, 1)])
    assert jax.tree.map(jnp.shape, params.replace(scenarios=small)) == jax.tree.map(
        jnp.shape, params
    )
    with pytest.raises(ValueError, match="more than the env's"):
        params.replace(scenarios=jaxsim.Scenario.create(**WORLD | {"size": 4}))


def test_a_subclass_default_counts_however_it_is_written():
    class LooseParams(jaxsim.Params):
        max_steps = 7
        step_reward = 2
        bonus: float = 1

    class Loose(jaxsim.Env):
        num_agents = 3
        speed: float = 1
        params_type = LooseParams

    assert (Loose().num_agents, Loose(speed=0.5).speed) == (3, 0.5)
    params = LooseParams(_env=Loose()).replace(step_reward=0.5, bonus=0.25)
    assert (params.max_steps, params.step_reward, params.bonus) == (7, 0.5, 0.25)


def test_action_0_must_be_a_wait():
    class Restless(jaxsim.Env):
        moves = jaxsim.grid.MOVES[1:5]

    with pytest.raises(ValueError, match=r"moves\[0\] must be \(0, 0\)"):
        Restless()


def test_arguments_that_are_mixed_up():
    made = env, params = jaxsim.make("Pathfinding-v0", size=4, num_agents=2)
    batch, key = jaxsim.Batch(env, 2), jax.random.key(0)
    state, ts = jax.eval_shape(env.reset, key, params)
    actions = np.zeros((2, 2), int)
    _, fewer = jaxsim.make("Pathfinding-v0", size=4, num_agents=1)
    _, of_tag = jaxsim.make("Tag-v0", size=4, num_agents=2)
    for message, call, *args in (
        ("made for another env", env.reset, key, fewer),
        ("expected the PathfindingParams", batch.reset, key, of_tag),
        ("expected an env", jaxsim.Batch, made, 2),
        ("expected an env", record, key, batch, "random", params),
        ("expected a jaxsim.Batch", jaxsim.rollout, key, env, "random", params, 1),
        ("state of 2 worlds, got that of one", batch.step, key, state, actions, params),
        ("expected the state", env.step, key, (state, ts), actions[0], params),
        ("devices must be a list", lambda: jaxsim.Batch(env, 2, devices=1)),
    ):
        with pytest.raises(ValueError, match=message):
            call(*args)


def test_float_and_bool_options_of_an_env_are_checked():
    class Slippery(jaxsim.Env):
        slip: float = 0.5
        icy: bool = False
        limits = {"slip": (0, 1)}

    assert Slippery(slip=np.float64(1), icy=1) == Slippery(slip=1.0, icy=True)
    with pytest.raises(ValueError, match="slip must be at most 1, got 1.5"):
        Slippery(slip=1.5)
    with pytest.raises(ValueError, match="icy must be true or false, got 'false'"):
        Slippery(icy="false")


def test_an_id_may_name_the_module_that_registers_it(tmp_path, monkeypatch):
    source = "import jaxsim\njaxsim.register('Gates-v0', 'jaxsim.envs.tag:Tag')\n"
    (tmp_path / "gates.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    assert type(jaxsim.make("gates:Gates-v0")[0]).__name__ == "Tag"
    with pytest.raises(ValueError, match="No module named 'fences'"):
        jaxsim.make("fences:Gates-v0")


@pytest.mark.parametrize(
    ("id", "part", "name"),
    [
        ("Pathfinding-v0", {"extras": {"headings": [3]}}, "headings"),
        ("Pathfinding-v0", {"goals": [[(0, 2), (0, 0)]]}, "goal lists"),
        ("Fleet-v0", {"extras": {"heading": [3]}}, "heading"),
        ("Fleet-v0", {"landmarks": [(0, 1)]}, "landmarks"),
        ("Landmarks-v0", {"goals": [[(0, 2), (0, 0)]]}, "goal lists"),
    ],
)
def test_a_task_refuses_what_it_has_no_use_for_in_a_scenario(id, part, name):
    posed = jaxsim.Scenario.create(**{"size": 3, "starts": [(0, 0)], "goals": [(0, 2)]} | part)
    with pytest.raises(ValueError, match=f"no use for the scenarios' .*{name}"):
        jaxsim.make(id, scenarios=posed)


def test_a_task_is_registered_with_defaults_that_a_given_map_replaces():
    jaxsim.register("Yard-v0", jaxsim.Env, num_agents=3, max_steps=9, **jaxsim.text_map("..#\n..."))
    env, params = jaxsim.make("Yard-v0", max_steps=5)
    assert (env.size, env.num_agents, params.max_steps, params.walls[0, 2]) == ((2, 3), 3, 5, True)
    assert jaxsim.make("Yard-v0", walls=np.zeros((4, 1)))[0].size == (4, 1)
    lone = jaxsim.Scenario.create(size=2, starts=[(0, 0)])
    env, params = jaxsim.make("Yard-v0", scenarios=lone)
    assert (env.size, env.num_agents, params.max_steps, params.walls) == ((2, 2), 1, 9, None)
