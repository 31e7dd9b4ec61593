import copy

import gymnasium
import jax
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import NormalizeObservation, RecordEpisodeStatistics

import jaxsim
from jaxsim.adapters import to_gymnasium_vector

from .worlds import (
    RIGHT,
    START,
    UP,
    WAIT,
    RightThenWait,
    lanes,
    lanes_options,
    no_compilation,
    quitters,
)

ID = "jaxsim/Pathfinding-v0"
WAITS = np.zeros((3, 2), int)


def assert_same(ours, theirs):
    assert data_equivalence(ours, theirs, exact=True), f"{ours}\n{theirs}"


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    "view", [{}, {"control": "one", "policy": RightThenWait()}], ids=["team", "one"]
)
def test_it_behaves_as_sync_vector_env(mode, view):
    options = lanes_options(**view)
    ours = gymnasium.make_vec(ID, 3, autoreset_mode=mode, **options)
    theirs = gymnasium.make_vec(ID, 3, "sync", {"autoreset_mode": mode}, **options)
    assert not isinstance(ours, gymnasium.vector.SyncVectorEnv)
    assert ours.metadata["autoreset_mode"] is mode
    assert ours.observation_space == theirs.observation_space
    assert ours.action_space == theirs.action_space
    assert_same(ours.reset(seed=0), theirs.reset(seed=0))

    rng, endings = np.random.default_rng(0), np.zeros(2, int)
    for _ in range(60):
        actions = rng.choice(5, ours.action_space.shape, p=[0.3, 0.1, 0.1, 0.1, 0.4])
        step = ours.step(actions)
        assert_same(step, theirs.step(actions))
        endings += step[2].sum(), step[3].sum()
        if mode == AutoresetMode.DISABLED and (mask := step[2] | step[3]).any():
            assert_same(*(envs.reset(options={"reset_mask": mask}) for envs in (ours, theirs)))
    assert endings.all()


@pytest.mark.parametrize("mode", ["next_step", "same_step", "off"])
def test_episodes_have_their_full_length(mode):
    envs = to_gymnasium_vector(*lanes(), 3, autoreset_mode=mode)
    envs.reset()
    for _ in range(3):
        steps = [envs.step(WAITS) for _ in range(5)]
        assert sum(step[1][0] for step in steps) == -10
        assert [step[3][0] for step in steps] == [False] * 4 + [True]
        if mode == "next_step":
            assert not envs.step(WAITS + RIGHT)[1].any()
        elif mode == "off":
            envs.reset(options={"reset_mask": steps[-1][3]})


def test_a_large_batch_reports_the_metrics_that_a_small_one_does():
    def endings(worlds):
        envs = to_gymnasium_vector(*lanes(max_steps=2), worlds)
        envs.reset()
        infos = [envs.step(np.full((worlds, 2), RIGHT))[-1] for _ in range(5)]
        return [jax.tree.map(lambda leaf: leaf[:3], each.get("metrics")) for each in infos]

    few = endings(3)
    assert [each is not None for each in few] == [False, True, False, False, True]
    assert_same(endings(32), few)


def test_the_last_observation_survives_a_same_step_reset():
    envs = to_gymnasium_vector(*lanes(max_steps=2), 3, autoreset_mode="SameStep")
    envs.reset()
    obs, *_, infos = [envs.step(WAITS + RIGHT) for _ in range(2)][-1]
    assert infos["final_obs"][0][1].tolist() == [1, 2, 0, 1]
    assert obs[0].tolist() == START


@pytest.mark.filterwarnings("error")
def test_gymnasiums_wrappers_work():
    envs = gymnasium.make_vec(ID, 3, max_episode_steps=4, **lanes_options())
    envs = NormalizeObservation(RecordEpisodeStatistics(envs))
    envs.reset(seed=0)
    steps = [envs.step(WAITS) for _ in range(15)]
    episodes = [infos["episode"] for *_, infos in steps if "episode" in infos]
    assert [(*episode["l"], *episode["r"]) for episode in episodes] == [(4, 4, 4, -8, -8, -8)] * 3
    assert np.abs(steps[-1][0]).max() < 0.1


def test_resets_are_fresh_draws_that_a_seed_repeats():
    options = {"size": (4, 5), "num_agents": 2, "layout": "empty", "observation": "vector"}
    envs = gymnasium.make_vec(ID, 3, max_steps=1, **options)

    def starts(seed):
        first, _ = envs.reset(seed=seed)
        later = [envs.step(WAITS)[0] for _ in range(6)][1::2]
        return [world.tobytes() for obs in (first, *later) for world in obs]

    assert starts(0) == starts(0) != starts(1)
    assert starts([1, 2, 3]) == starts([1, 2, 3]) != starts([1, 2, 4])
    assert len(set(starts(0))) == 12
    with pytest.raises(ValueError, match="3 envs but 2 seeds"):
        envs.reset(seed=[1, 2])


@pytest.mark.parametrize(
    "view", [{}, {"control": "one", "policy": RightThenWait()}], ids=["team", "one"]
)
def test_returned_arrays_belong_to_the_caller(view):
    scribbled, kept = (to_gymnasium_vector(*lanes(), 3, **view) for _ in range(2))
    outputs, history = (scribbled.reset(), kept.reset()), []
    for step in range(12):
        assert_same(*outputs)
        history.append((outputs[1], copy.deepcopy(outputs[1])))
        for array in jax.tree.leaves(outputs[0]):
            array[...] = 1
        actions = np.full(kept.action_space.shape, step % 5)
        outputs = scribbled.step(actions), kept.step(actions)
    for output, snapshot in history:
        assert_same(output, snapshot)


def test_each_makes_every_agent_a_row():
    envs = to_gymnasium_vector(*lanes(on_goal="stay"), 3, control="each")
    obs, _ = envs.reset()
    assert envs.num_envs == 6
    assert obs.tolist() == START * 3
    for first in (RIGHT, WAIT, WAIT):
        obs, reward, terminated, _, infos = envs.step([WAIT, WAIT, first, RIGHT, WAIT, WAIT])
    assert obs in envs.observation_space
    assert reward.tolist() == [-1, -1, 9, 9, -1, -1]
    assert terminated.tolist() == infos["metrics"]["success"].tolist() == [0, 0, 1, 1, 0, 0]
    obs, reward, terminated, *_ = envs.step([WAIT] * 6)
    assert obs.tolist() == START * 3
    assert reward.tolist() == [-1, -1, 0, 0, -1, -1]
    assert not terminated.any()
    with pytest.raises(ValueError, match="all of a world's agents"):
        envs.reset(options={"reset_mask": np.arange(6) < 1})


TERMINAL = jaxsim.Scenario.create(
    size=3, starts=[(0, 0), (0, 1)], landmarks=[(2, 2)], landmark_kinds=["terminal"]
)


@pytest.mark.parametrize(
    ("task", "options", "cause"),
    [
        ("Pathfinding-v0", {"on_goal": "vanish"}, "vanish"),
        ("Pathfinding-v0", {"num_active": 3}, "unused"),
        ("Landmarks-v0", {"landmark_kind": "terminal"}, "terminal landmark"),
        ("Landmarks-v0", {"scenarios": TERMINAL}, "terminal landmark"),
    ],
)
def test_each_is_refused_where_agents_end_apart(task, options, cause):
    with pytest.raises(ValueError, match=cause):
        gymnasium.make_vec(f"jaxsim/{task}", 2, control="each", **options)


def test_each_catches_a_users_task_that_ends_agents_apart():
    envs = to_gymnasium_vector(*quitters(), control="each")
    envs.reset()
    with pytest.raises(ValueError, match="Quitters has just ended"):
        envs.step([UP, WAIT])


def test_mistakes_leave_it_usable():
    envs = to_gymnasium_vector(*lanes(max_steps=1), 3, autoreset_mode=AutoresetMode.DISABLED)
    with pytest.raises(ValueError, match="reset"):
        envs.step(WAITS)
    envs.reset()
    for actions, cause in [(WAITS + 5, "got 5"), (WAITS.T, "shape"), (WAITS * 1.0, "integers")]:
        with pytest.raises(ValueError, match=cause):
            envs.step(actions)
    with pytest.raises(ValueError, match="reset_mask must be bool"):
        envs.reset(options={"reset_mask": [0, 2]})
    assert envs.step(WAITS)[3].all()
    with pytest.raises(ValueError, match="auto-reset is disabled"):
        envs.step(WAITS)
    envs.reset()
    assert envs.step(WAITS)[1].tolist() == [-2] * 3


@pytest.mark.parametrize(
    ("options", "cause"), [({"num_envs": 0}, "num_envs"), ({"autoreset_mode": "next"}, "next_step")]
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        to_gymnasium_vector(*lanes(), **options)


def test_a_second_env_does_not_compile():
    first, second = (to_gymnasium_vector(*lanes(max_steps=limit), 3) for limit in (5, 1))
    first.reset()
    first.step(WAITS)
    with no_compilation():
        second.reset()
        assert [second.step(WAITS)[3].all() for _ in range(3)] == [True, False, True]


@pytest.mark.parametrize("mode", ["next_step", "same_step"])
@pytest.mark.parametrize("worlds", [1, 3])
def test_ended_agents_stay_inactive_rows_and_device_arrays_equal_numpys(mode, worlds):
    small = {"size": 2, "layout": "empty", "num_agents": 2, "view_radius": 1, "max_steps": 6}
    task = jaxsim.make("Pathfinding-v0", on_goal="vanish", **small)
    options = {"control": "each", "keep_ended": True, "autoreset_mode": mode}
    host, device = (
        to_gymnasium_vector(*task, worlds, arrays=arrays, **options) for arrays in ("numpy", "jax")
    )
    first, same = host.reset(seed=0), device.reset(seed=0)
    np.testing.assert_equal(jax.device_get(same), first)
    active, endings = first[1]["active"], set()
    for actions in np.random.default_rng(0).integers(5, size=(80, 2 * worlds)):
        given = device.step(jax.numpy.asarray(actions))
        assert all(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(given))
        _, reward, terminated, truncated, infos = wanted = host.step(actions)
        ended, given = terminated | truncated, jax.device_get(given)
        if "final_obs" in infos:
            last = np.stack(infos.pop("final_obs")[ended])
            np.testing.assert_array_equal(given[-1].pop("final_obs")[ended], last)
            finals = (each.pop("final_info") for each in (infos, given[-1]))
            np.testing.assert_equal(*(jax.tree.map(lambda x, e=ended: x[e], f) for f in finals))
        np.testing.assert_equal(given, wanted)
        assert not reward[~active].any()
        assert (ended[::2] == ended[1::2]).all()
        endings |= set(zip(terminated.tolist(), truncated.tolist(), active.tolist(), strict=True))
        active = infos["active"]
    assert {(True, False, False), (False, False, False), (False, True, True)} <= endings
