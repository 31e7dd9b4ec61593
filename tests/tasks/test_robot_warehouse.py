import collections
import dataclasses

import jax
import numpy as np
import pytest

import jaxsim
from jaxsim import Outcome, Scenario
from jaxsim.render import to_text
from tests.helpers import DOWN, RIGHT, UP, draws, key, play
from tests.tasks.warehouse_reference import Warehouse

WAIT, FORWARD, TURN_LEFT, TURN_RIGHT, LOAD = range(5)
FLOOR = ["x.x.x", ".xgx.", "xgxgx", ".xx.."]
# All worlds have this shape, so that they share one compilation.
SHAPE = {"floor": FLOOR, "num_agents": 13, "num_requests": 6, "reward_type": "two_stage"}


def warehouse(starts, options=None, **extras):
    world = Scenario.create(size=(4, 5), starts=starts, extras=extras)
    return jaxsim.make("RobotWarehouse-v0", scenarios=world, **SHAPE | (options or {}))


def test_crowded_episodes_match_the_reference():
    rng, met = np.random.default_rng(0), collections.Counter()
    env, _ = jaxsim.make("RobotWarehouse-v0", **SHAPE)
    others = [dataclasses.replace(env, reward_type=kind) for kind in ("individual", "global")]

    @jax.jit
    def step(key, before, actions, params):
        state, ts = env.step(key, before, actions, params)
        paid = [other.reward(before, actions, state, params) for other in others]
        planes = env.windows(state), env.global_observation(state, params)
        return state, ts, paid, planes, jaxsim.grid.random_integers(key, np.arange(3), 4)

    for count in (13, 13, 9):
        cells = list(map(tuple, rng.permutation(list(np.ndindex(4, 5)))[:count].tolist()))
        headings, requests = rng.integers(1, 5, count), rng.permutation(10)[:6]
        _, params = warehouse(cells, headings=headings, requests=requests)
        slow, (state, ts) = Warehouse(FLOOR, cells, headings, requests), env.reset(key(), params)
        for time in range(150):
            assert ts.obs[:count].tolist() == [slow.vector(robot) for robot in range(count)]
            actions = rng.choice(5, 13, p=[0.04, 0.5, 0.21, 0.21, 0.04]).astype(np.int32)
            under = np.asarray(state.shelves)[*np.asarray(state.positions).T]
            actions[((under == 2) | (state.loads == 1)) & (rng.random(13) < 0.6)] = LOAD
            state, ts, paid, planes, lots = jax.device_get(step(key(time), state, actions, params))
            delivered, returned = (
                np.isin(range(13), who) for who in slow.step(actions[:count], lots)
            )
            assert ts.reward.tolist() == (delivered / 2 + returned / 2).tolist()
            assert paid[0].tolist() == delivered.tolist()
            assert paid[1].tolist() == [delivered.sum()] * 13
            window = np.reshape(planes[0], (10, 13, 9))[:, time % count].T
            assert window.tolist() == list(map(slow.channels, slow.around(time % count)))
            assert planes[1].reshape(7, -1).T.tolist() == [
                slow.channels(c)[1:8] for c in slow.floor
            ]
            met.update([f"{delivered.sum()} delivered", f"{returned.any()} returned"])
    assert met["1 delivered"] > 20, met
    assert min(met["2 delivered"], met["True returned"]) > 0, met


@pytest.mark.parametrize("radius", [0, 2, 3])
def test_vectors_of_any_radius_match_the_reference(radius):
    cells, headings, requests = [(0, 0), (1, 1), (3, 4), (2, 1)], [1, 2, 3, 4], [0, 3, 9]
    env, params = warehouse(cells, {"view_radius": radius}, headings=headings, requests=requests)
    slow, (_, ts) = Warehouse(FLOOR, cells, headings, requests), env.reset(key(), params)
    assert ts.obs[:4].tolist() == [slow.vector(robot, radius) for robot in range(4)]
    assert not ts.obs[4:].any()


def test_a_delivery_from_start_to_end():
    options = {"delivery_reward": 4, "max_idle_steps": 4}
    env, params = warehouse([(1, 1)], options, headings=[RIGHT], requests=[3])
    script = [LOAD, FORWARD, FORWARD, LOAD, TURN_LEFT, TURN_LEFT]
    states, steps = zip(*play(env, params, *([action] * 13 for action in script)), strict=True)
    assert [ts.reward[0] for ts in steps] == [0, 0, 2, 0, 0, 0, 0]
    assert [state.loads[0] for state in states] == [0, 2, 1, 1, 1, 1, 1]
    assert (steps[3].outcome[0], states[-1].headings[0]) == (Outcome.WALL, 3)
    assert [bool(ts.terminated[0]) for ts in steps] == [False] * 6 + [True]
    assert env.metrics(states[-1])["deliveries"] == 1
    scenes = jax.device_get(list(map(jax.jit(env.scene), states[1:4])))
    events = [scene.event_names[scene.events[0, 0]] for scene in scenes]
    assert events == ["lifted a shelf", "delivered a shelf", "blocked by a shelf"]
    assert to_text(scenes[0]).splitlines()[:3] == ["= . = . =", ". C>% = .", "= % = % ="]


def test_starts_headings_and_requests_are_uniform():
    env, params = jaxsim.make("RobotWarehouse-v0", **SHAPE)
    states = draws(env, params, 2000)
    cells = states.positions @ [5, 1]
    assert all(len(set(each)) == 13 for each in cells.tolist())
    np.testing.assert_allclose(np.bincount(cells[:, 0]) / 2000, 1 / 20, atol=0.02)
    np.testing.assert_allclose(np.bincount(states.headings.ravel())[1:] / 26_000, 1 / 4, atol=0.01)
    requested, homes = states.shelves == 2, np.array(list(map(list, FLOOR))) == "x"
    assert (requested.sum(axis=(1, 2)) == 6).all()
    np.testing.assert_allclose(requested.mean(axis=0), 0.6 * homes, atol=0.04)


@pytest.mark.parametrize(
    ("name", "size", "shelves"),
    [("tiny", (11, 10), 32), ("small", (20, 10), 80), ("large", (29, 16), 224)],
)
def test_the_standard_floors(name, size, shelves):
    env, _ = jaxsim.make(f"rware-{name}-5ag-hard-v2")
    assert (env.size, len(env._floor.homes), env.num_requests) == (size, shelves, 2)
    assert env._floor.goals.tolist() == [[size[0] - 1, size[1] // 2 + i] for i in (-1, 0)]
    assert env.observation_space.shape == (71,)


def test_a_floor_may_be_typed_loosely():
    loose = "\r\n  X . x . X \r\n\t.xGx.\r\n\r\nxgxgx\n.xx..\n  "
    assert jaxsim.make("RobotWarehouse-v0", **SHAPE | {"floor": loose})[0] == warehouse([(0, 0)])[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shelf_columns": 4}, "must be odd"),
        ({"shelf_rows": "2"}, "shelf_rows"),
        ({"shelf_rows": 8192}, "at most 8,192"),
        ({"shelf_columns": 1}, "no shelves"),
        ({"num_agents": 32}, "32 shelves.*from 0 to 31, got 32"),
        ({"num_requests": 1.5}, "whole number"),
        ({"num_agents": 111, "num_requests": 1}, "cannot place 111 agents"),
        ({"size": 12}, r"floor has size \(11, 10\), not \(12, 12\)"),
        ({"floor": "xx\ng"}, "row 1 of floor has 1 cells"),
        ({"floor": "x#g"}, "has '#'"),
        ({"floor": "xx."}, "at least one goal"),
        ({"floor": 3}, "floor must be rows"),
        ({"layout": "xx\ng."}, "as floor"),
        ({"walls": np.zeros((11, 10), bool)}, "no walls"),
        ({"collisions": "none"}, "unknown collisions"),
        ({"scenarios": Scenario.create(walls=np.eye(11, 10), starts=[(0, 1)])}, "no walls"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        jaxsim.make("RobotWarehouse-v0", **options)


@pytest.mark.parametrize(
    ("extras", "message"),
    [
        ({"headings": [UP]}, "headings.*for each robot"),
        ({"headings": [0, DOWN]}, r"1 \(up\)"),
        ({"requests": [10]}, "from 0 to 9"),
        ({"requests": 1}, "must list"),
        ({"requests": [2, -1, -1, 2]}, "shelf 2 more than once"),
        ({"requests": list(range(10))}, "leave one shelf"),
    ],
)
def test_bad_scenarios(extras, message):
    with pytest.raises(ValueError, match=message):
        warehouse([(0, 0), (0, 1)], **extras)
