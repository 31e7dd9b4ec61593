import pickle
import re
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env, data_equivalence

import jaxsim
from jaxsim.adapters import to_gymnasium

from .worlds import RIGHT, START, WAIT, RightThenWait, lanes, no_compilation, quitters

DRAWN = {"size": (4, 5), "num_agents": 2, "layout": "empty", "view_radius": 1}
BUILT_IN = [
    id
    for id in jaxsim.registry.registered_ids()
    if "jaxsim.envs" in str(jaxsim.registry._tasks[id])
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("control", ["team", "one"])
@pytest.mark.parametrize("task", BUILT_IN)
def test_gymnasiums_checker_has_no_complaint(task, control):
    floor = {"floor": ".xxx.\n.....\n.....\n..g.."} if task == "RobotWarehouse-v0" else {}
    check_env(gymnasium.make(f"jaxsim/{task}", control=control, **DRAWN, **floor).unwrapped)


def test_a_pickled_env_goes_on_alike():
    env = gymnasium.make("jaxsim/Pathfinding-v0", control="one", **DRAWN)
    env.reset(seed=1)
    env.step(RIGHT)
    twin = pickle.loads(pickle.dumps(env))
    for _ in range(5):
        assert data_equivalence(env.step(WAIT), twin.step(WAIT), exact=True)
    assert data_equivalence(env.reset(), twin.reset(), exact=True)


def test_each_reset_is_a_new_draw():
    env = gymnasium.make("jaxsim/Pathfinding-v0", **DRAWN)
    env.reset(seed=0)
    assert len({env.reset()[0].tobytes() for _ in range(10)}) > 5


def test_a_team_is_paid_the_sum_and_terminated_when_all_are():
    env = to_gymnasium(*lanes())
    assert env.reset()[0].tolist() == START
    steps = [env.step([RIGHT, RIGHT]) for _ in range(3)]
    assert [step[1:4] for step in steps] == [
        (8, False, False),
        (-1, False, False),
        (9, True, False),
    ]
    assert ["metrics" in step[4] for step in steps] == [False, False, True]
    assert steps[-1][4]["metrics"]["sum_of_costs"] == 4


def test_a_team_that_runs_out_of_time_is_only_truncated():
    env = to_gymnasium(*lanes(max_steps=2))
    env.reset()
    env.step([RIGHT, RIGHT])
    obs, _, terminated, truncated, _ = env.step([RIGHT, RIGHT])
    assert (terminated, truncated) == (False, True)
    assert obs[1].tolist() == [1, 2, 0, 1]


def test_arriving_on_the_last_step_is_only_a_termination():
    env = to_gymnasium(*lanes(max_steps=3))
    env.reset()
    assert [env.step([RIGHT, RIGHT]) for _ in range(3)][-1][2:4] == (True, False)


def test_one_ends_with_agent_0_while_the_others_follow_the_policy():
    env = to_gymnasium(*lanes(), control="one", policy=RightThenWait())
    assert env.reset()[0].tolist() == START[0]
    assert env.step(WAIT)[1:4] == (-1, False, False)
    *_, reward, terminated, truncated, info = env.step(RIGHT)
    assert (reward, terminated, truncated) == (9, True, False)
    assert info["metrics"]["arrived"] == 0.5


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        ([5, 0], "from 0 to 4, got 5"),
        ([0, 99], "got 99"),
        ([-1, 0], "got -1"),
        ([2**32, 0], "got 4294967296"),
        ([1.0, 0.0], "integers"),
        ([1], r"shape \(2,\)"),
        (None, "numbers"),
    ],
)
def test_a_bad_action_changes_nothing(action, cause):
    env = to_gymnasium(*lanes())
    env.reset()
    with pytest.raises(ValueError, match=cause):
        env.step(action)
    obs, *_ = env.step(np.array([WAIT, RIGHT], np.uint8))
    assert obs.tolist() == [START[0], [1, 1, 0, 2]]


def test_a_step_needs_a_reset():
    env = to_gymnasium(*lanes())
    with pytest.raises(ResetNeeded, match="reset"):
        env.step([WAIT, WAIT])
    assert env.reset()[0].tolist() == START


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"control": "each"}, "vector interface"),
        ({"control": "teem"}, "Did you mean 'team'"),
        ({"policy": "greedy"}, 'control="one"'),
        ({"control": "one", "policy": "gredy"}, "Did you mean 'greedy'"),
        ({"render_mode": "braille"}, "render_mode"),
        ({"num_agent": 2}, "Did you mean 'num_agents'"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*render_mode")
def test_bad_options_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        gymnasium.make("jaxsim/Pathfinding-v0", **options)


def test_env_and_params_must_be_a_pair():
    env, params = lanes()
    with pytest.raises(ValueError, match="expected the env"):
        to_gymnasium("Pathfinding-v0", params)
    with pytest.raises(ValueError, match="PathfindingParams"):
        to_gymnasium(env, quitters()[1])


def test_a_second_env_does_not_compile():
    first, second = to_gymnasium(*lanes()), to_gymnasium(*lanes(step_reward=-2.5))
    first.reset()
    first.step([WAIT, WAIT])
    with no_compilation():
        second.reset(seed=3)
        assert second.step(np.zeros(2, np.int64))[1] == -5


def test_a_users_task_is_registered_too():
    quitters()
    quitters()
    env = gymnasium.make("jaxsim/AdapterQuitters-v0", scenarios=lanes()[1].scenarios)
    obs, _ = env.reset()
    assert obs in env.observation_space
    assert obs["lane"].tolist() == [0, 1]


def test_action_masks_are_those_of_the_last_info():
    env = to_gymnasium(*lanes())
    _, info = env.reset(seed=0)
    assert env.action_masks().tolist() == info["action_mask"].astype(bool).ravel().tolist()
    info = env.step([RIGHT, WAIT])[-1]
    assert env.action_masks().tolist() == info["action_mask"].astype(bool).ravel().tolist()


def test_making_an_adapter_packs_nothing_so_a_forked_process_does_not_hang(monkeypatch):
    monkeypatch.setattr("jaxsim.adapters.stateful_batch.pack", pytest.fail)
    env = to_gymnasium(*lanes())
    monkeypatch.setattr("jaxsim.adapters.stateful_batch._first_process", lambda: -1)
    with pytest.raises(ValueError, match="forked"):
        env.reset()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks by default")
def test_forked_workers_are_told_to_spawn():
    script = """if True:
        import gymnasium, jaxsim
        gymnasium.make_vec("jaxsim/Tag-v0", 2, "async", {"context": "fork"}).reset()
    """
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=90)
    assert re.search(r'^ValueError: .*forked.*"spawn"', run.stderr, re.M)
