import collections
import json
import subprocess
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxsim
from benchmarks.environments import python_of
from jaxsim.presets import read_preset
from jaxsim.registry import task_type
from tests import reference
from tests.helpers import key

pytestmark = pytest.mark.rware

STEPS = 1500
CRAMPED = "x.x.x\n.xgx.\nxgxgx\n.xx.."
BY_ROBOT = "positions", "headings", "loads", "returning"


def ask(question, **job):
    command = python_of("rware"), Path(__file__).with_name("record.py"), question
    return json.loads(subprocess.check_output(command, input=json.dumps(job), text=True))


def columns(rows):
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def contests(before, after, actions, shape):
    """The kinds of contest that a step has, to show that the test meets them all."""
    cells = dict(enumerate(map(tuple, before["positions"].tolist())))
    moves, walls = np.where(actions == 1, before["headings"], 0), np.zeros(shape)
    targets = {robot: reference.aim(walls, cell, moves[robot])[0] for robot, cell in cells.items()}
    for robot in np.flatnonzero((before["positions"] != after["positions"]).any(axis=1)):
        own = reference.queue_behind(robot, cells, targets)
        rivals = [r for r in cells if r != robot and targets[r] == targets[robot] != cells[r]]
        yield from ["ring"] * (own == len(cells))
        yield from ["loaded train"] * bool(own and before["loads"][robot])
        for rival in rivals:
            yield "tie" if reference.queue_behind(rival, cells, targets) == own else "longer queue"


@pytest.mark.parametrize(
    ("id", "theirs", "ours", "expected"),
    [
        ("rware-tiny-4ag-easy-v2", {}, {}, ["tie"]),
        (
            "rware-small-19ag-easy-v2",
            {"reward_type": "GLOBAL", "sensor_range": 2, "max_inactivity_steps": 40},
            {"reward_type": "global", "view_radius": 2, "max_idle_steps": 40},
            ["tie", "longer queue", "loaded train"],
        ),
        (
            "rware-tiny-14ag-hard-v2",
            {"reward_type": "TWO_STAGE", "layout": CRAMPED},
            {"reward_type": "two_stage", "floor": CRAMPED},
            ["tie", "longer queue", "loaded train", "ring", "two deliveries"],
        ),
    ],
)
def test_every_step_equals_rwares_whoever_wins_its_ties(id, theirs, ours, expected):
    env, params = jaxsim.make(id, **ours)
    keys, spare = jax.random.split(key(), STEPS), len(env._floor.homes) - env.num_requests
    lots = jax.vmap(lambda key: jaxsim.grid.random_integers(key, np.arange(3), spare))(keys)
    record = ask("play", id=id, options=theirs, lots=lots.tolist())
    states, steps = columns(record["states"]), columns(record["steps"])
    obs = np.array(record["obs"], np.float32)

    extras = {"headings": states["headings"][0], "requests": record["requests"]}
    world = jaxsim.Scenario.create(size=env.size, starts=states["positions"][0], extras=extras)
    first, ts = env.reset_to(key(), world, params)
    np.testing.assert_array_equal(ts.obs, obs[0], strict=True)
    np.testing.assert_array_equal(first.shelves, states["shelves"][0])

    # Our ties go to the lowest index, so the robots that moved in rware are given the lowest.
    stayed = (states["positions"][:-1] == states["positions"][1:]).all(axis=2)
    order = np.arange(STEPS)[:, None], np.argsort(stayed, axis=1, kind="stable")
    before, after = (
        {name: x[part][order] if name in BY_ROBOT else x[part] for name, x in states.items()}
        for part in (slice(-1), slice(1, None))
    )

    def step(key, time, fields, actions):
        fields = {name: x.astype(getattr(first, name).dtype) for name, x in fields.items()}
        return env.step(key, first.replace(time=time, **fields), actions, params)

    time = np.minimum(np.arange(STEPS, dtype=np.int32), 500)
    state, ts = jax.jit(jax.vmap(step))(keys, time, before, steps["actions"][order])
    for name in after.keys() - ({"returning"} if env.reward_type != "two_stage" else set()):
        np.testing.assert_array_equal(getattr(state, name), after[name], err_msg=name)
    np.testing.assert_array_equal(ts.obs, obs[1:][order], strict=True)
    np.testing.assert_array_equal(ts.reward, steps["rewards"][order])
    np.testing.assert_array_equal(ts.done, steps["done"])

    met = collections.Counter({"two deliveries": int((state.deliveries.sum(axis=1) > 1).sum())})
    for t in range(STEPS):
        moments = ({name: x[t + i] for name, x in states.items()} for i in (0, 1))
        met.update(contests(*moments, steps["actions"][t], env.size))
    print(dict(met), int(state.deliveries.sum()))
    assert state.deliveries.sum() > 0
    assert all(met[kind] for kind in expected), met


def test_every_id_has_its_options_and_floor_or_is_refused():
    played = 0
    for id, theirs in ask("ids").items():
        shelves = (np.array(theirs["highways"]) == 0).sum()
        if "-img" in id or "-Nd" in id or theirs["request_queue_size"] >= shelves:
            with pytest.raises(ValueError, match="image observations|left to request next"):
                jaxsim.make(id)
            continue
        env = task_type(id)(**read_preset(id)[1])
        assert (~env._floor.storage).tolist() == theirs["highways"]
        assert env._floor.goals.tolist() == theirs["goals"]
        assert (
            env.num_agents,
            env.num_requests,
            env.view_radius,
            env.reward_type.upper(),
        ) == tuple(
            theirs[name]
            for name in ("n_agents", "request_queue_size", "sensor_range", "reward_type")
        )
        assert (theirs["max_steps"], theirs["max_inactivity_steps"]) == (500, None)
        played += 1
    assert played > 500
