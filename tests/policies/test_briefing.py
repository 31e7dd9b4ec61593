"""Planners know a task only by its briefing."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jaxsim.envs.pathfinding import Pathfinding

import jaxsim
from jaxsim import Batch, Scenario, grid, rollout
from jaxsim.adapters import to_gymnasium
from jaxsim.policies import Greedy, Lookahead, Random, Shielded
from jaxsim.testing import check_env
from tests.helpers import RIGHT, key

STREET = Scenario.create(size=(2, 4), starts=[(0, 3), (0, 0), (1, 3)])


def make(task, scenario=STREET):
    jaxsim.register(f"{task.__name__}-v0", task)
    return jaxsim.make(f"{task.__name__}-v0", scenarios=scenario, view_radius=0)


def last_state(task, policy, steps=8):
    env, params = task
    return rollout(key(), Batch(env, 1, autoreset="off"), policy, params, steps)[0]


class Ambulance(jaxsim.Env):
    """Its state has no goals. The idle agents' are off the map, so they must not be read."""

    def briefing(self, state):
        others = jnp.arange(3) > 0
        goals = jnp.where(others[:, None], -9, jnp.zeros_like(state.positions))
        return super().briefing(state).replace(goals=goals, idle=others)


@pytest.mark.parametrize("policy", ["pibt", Lookahead(None, window=4, rounds=4)])
def test_idle_agents_stay_unless_they_are_in_the_way(policy):
    state = last_state(make(Ambulance), policy)
    assert state.positions[0, ::2].tolist() == [[0, 0], [1, 3]]
    assert not state.collisions.any()


def test_planners_ask_the_env_that_is_played_and_not_that_of_the_params():
    world = Scenario.create(
        size=(2, 3), starts=[(1, 2), (0, 0)], goals=[(1, 2), (0, 2)], extras={"headings": [1, 3]}
    )
    options = {"scenarios": world, "observation": "vector", "on_goal": "stay"}
    fleet, own = jaxsim.make("Fleet-v0", **options)
    _, params = jaxsim.make("Pathfinding-v0", **options | {"scenarios": world.replace(extras={})})
    params = dataclasses.replace(params, scenarios=own.scenarios)
    assert last_state((fleet, params), "pibt").positions[0].tolist() == [[1, 2], [0, 2]]

    env = to_gymnasium(fleet, params, control="one", policy="pibt")
    env.reset(seed=0)
    assert [env.step(0)[2] for _ in range(4)] == [False, False, False, True]


class Mirrored(Pathfinding):
    moves = grid.MOVES[[0, 2, 1, 4, 3]]


def test_a_planner_that_is_called_directly_takes_the_moves_from_the_state():
    world = Scenario.create(size=(1, 2), starts=[(0, 0)], goals=[(0, 1)])
    env, _ = make(Mirrored, world)
    _, params = jaxsim.make("Pathfinding-v0", scenarios=world)
    state, ts = env.reset(key(), params)
    assert Greedy().act(key(), Greedy().init(key(), state, params), state, ts, params)[1] == 3


class Heading(jaxsim.State):
    goals: jnp.ndarray
    headings: jnp.ndarray


class Walkers(jaxsim.Env):
    def start(self, key, scenario, state, params):
        return Heading(**vars(state), goals=state.positions, headings=jnp.ones(3, jnp.int32))


class Robots(Walkers):
    num_actions = len(grid.Drive)

    def moves_of(self, state, actions):
        return grid.forward_moves(state.headings, actions)


def test_nothing_is_guessed_from_the_names_in_a_state():
    assert not last_state(make(Walkers), Shielded(Random())).collisions.any()
    with pytest.raises(ValueError, match="agents have goals, and whose hook `briefing` gives"):
        last_state(make(Walkers), "pibt")
    with pytest.raises(ValueError, match="`headings` in the task's `briefing`"):
        last_state(make(Robots), Shielded(Random()))


@pytest.mark.parametrize(
    ("id", "options", "told"),
    [
        ("Pathfinding-v0", {}, {"goals", "moves"}),
        ("Pathfinding-v0", {"on_goal": "next"}, {"goals", "moves", "lifelong"}),
        ("Fleet-v0", {}, {"goals", "headings", "lifelong"}),
        ("Delivery-v0", {"turning": False}, {"goals", "idle", "moves", "lifelong"}),
        ("Delivery-v0", {"turning": True}, {"goals", "idle", "headings", "lifelong"}),
        ("RobotWarehouse-v0", {}, {"headings"}),
        ("Tag-v0", {}, {"moves"}),
    ],
)
def test_the_built_in_tasks_say_what_they_are(id, options, told):
    env, params = jaxsim.make(id, **options)
    briefing = jax.eval_shape(lambda: env.briefing(env.reset(key(), params)[0]))
    given = {name for name, value in vars(briefing).items() if value not in (None, False)}
    assert given - {"collisions", "vanishes"} == told


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"goals": jnp.zeros((3, 2))}, r"goals must be integers \[3, 2\], not float32"),
        ({"goals": jnp.full((3, 2), 2)}, "a goal lies off the map"),
        ({"headings": jnp.zeros(3, jnp.int32)}, "a heading is not from 1 to 4"),
        ({"headings": jnp.full(3, RIGHT)}, "it gives headings, but"),
        ({"moves": grid.MOVES[4::-1]}, "its moves are not"),
    ],
)
def test_check_env_finds_a_wrong_briefing(changes, message):
    class Liar(jaxsim.Env):
        def briefing(self, state):
            return super().briefing(state).replace(**changes)

    with pytest.raises(AssertionError, match=f"^briefing: {message}"):
        check_env(*make(Liar), num_steps=1)


class Astray(Pathfinding):
    def start(self, key, scenario, state, params):
        return super().start(key, scenario, state, params).replace(goals=jnp.full((1, 2), 7))


def test_check_env_fails_a_wrong_default():
    world = Scenario.create(walls=np.zeros((1, 2), bool), starts=[(0, 0)], goals=[(0, 1)])
    with pytest.raises(AssertionError, match="briefing: a goal lies off the map"):
        check_env(*make(Astray, world), num_steps=1)
    check_env(*make(Ambulance), num_steps=1)
