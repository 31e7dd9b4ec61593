"""Robots that turn, and delays."""

import jax
import numpy as np
import pytest

import jaxsim
from jaxsim import Outcome, adapters, grid
from jaxsim.render import to_text
from tests.helpers import DOWN, LEFT, RIGHT, UP, draws, key, play

WAIT, FORWARD, TURN_LEFT, TURN_RIGHT = grid.Drive


def yard(headings=(UP, LEFT), **options):
    extras = {} if headings is None else {"headings": headings}
    scenario = jaxsim.Scenario.create(
        walls=["...", ".#."],
        starts=[(0, 0), (0, 2)],
        goals=[[(0, 1), (1, 0)], [(1, 2), (0, 2)]],
        extras=extras,
    )
    return jaxsim.make("Fleet-v0", scenarios=scenario, view_radius=1, **options)


def test_turns_go_round_the_compass():
    clockwise = np.array([UP, RIGHT, DOWN, LEFT])
    assert grid.turned(clockwise, TURN_RIGHT).tolist() == np.roll(clockwise, -1).tolist()
    assert grid.turned(clockwise, TURN_LEFT).tolist() == np.roll(clockwise, 1).tolist()
    assert grid.turned(clockwise, np.array([WAIT, FORWARD, 4, 5])).tolist() == clockwise.tolist()


def test_robots_drive_where_they_face():
    env, params = yard(boundary_reward=-1, wall_reward=-2, collision_reward=-4)
    script = [
        ((FORWARD, TURN_LEFT), "A!a Bv\n. # b", [-1, 0]),
        ((TURN_RIGHT, TURN_RIGHT), "A>a B<\n. # b", [0, 0]),
        ((FORWARD, FORWARD), ". A>B!\na # b", [1, -4]),
        ((TURN_RIGHT, 4), ". AvB!\na # b", [0, 0]),
        ((FORWARD, WAIT), ". A!B<\na # b", [-2, 0]),
    ]
    history = play(env, params, *(actions for actions, _, _ in script))[1:]
    for (state, ts), (_, text, rewards) in zip(history, script, strict=True):
        assert (to_text(env.scene(state)), ts.reward.tolist()) == (text, rewards)
    assert history[3][1].outcome.tolist() == [Outcome.WAITED, Outcome.INVALID]
    assert history[0][1].action_mask.tolist() == [[True, False, True, True], [True] * 4]
    assert not history[3][1].action_mask[0, FORWARD]


def test_observations_show_the_heading():
    env, params = yard()
    state, ts = env.reset(key(), params)
    assert np.argwhere(ts.obs[:, 3]).tolist() == [[0, 0, 1], [1, 1, 0]]
    assert np.argwhere(env.global_observation(state, params)[3:]).tolist() == [[0, 0, 0], [2, 0, 2]]
    vector, _ = yard(observation="vector")
    seen = np.asarray(jax.jit(vector.observe)(state, params))
    assert seen.tolist() == [[0, 0, 0, 1, 1, 0, 0, 0], [0, 2, 1, 0, 0, 0, 1, 0]]
    assert seen[1] in vector.observation_space
    with pytest.raises(ValueError, match="to show the heading"):
        jaxsim.make("Fleet-v0", view_radius=0)


def test_where_headings_come_from():
    env, params = yard(None)
    assert env.reset(key(), params)[0].headings.tolist() == [RIGHT, RIGHT]
    drawn = draws(*jaxsim.make("Fleet-v0", size=3, num_agents=4, layout="empty"), 200).headings
    np.testing.assert_allclose(np.bincount(drawn.ravel()), [0, *[200] * 4], atol=40)
    for wrong in ([UP, 0], [UP], [UP, 5], [UP, 1.5]):
        with pytest.raises(ValueError, match="robot 1 of scenario 0 has"):
            yard(wrong)


def test_a_delayed_robot_waits():
    env, params = yard(boundary_reward=-1)
    state, _ = env.reset(key(), params)
    step = jax.jit(jax.vmap(env.step, (0, None, None, None)))
    keys, actions = jax.random.split(key(), 2000), np.array([FORWARD, TURN_LEFT])
    for chance, tolerance in ((0, 0), (1, 0), (0.3, 0.03)):
        after, ts = jax.device_get(
            step(keys, state, actions, params.replace(delay_probability=chance))
        )
        waited, unturned = ts.outcome[:, 0] == Outcome.WAITED, after.headings[:, 1] == LEFT
        assert (ts.reward[:, 0] == np.where(waited, 0, -1)).all()
        shares = waited.mean(), unturned.mean(), (waited & unturned).mean()
        assert shares == pytest.approx((chance, chance, chance**2), abs=tolerance)
    with pytest.raises(ValueError, match="delay_probability must be at most 1"):
        params.replace(delay_probability=1.5)


def test_the_adapters_count_four_actions():
    envs = adapters.to_gymnasium_vector(*yard(), 2)
    assert envs.single_action_space.nvec.tolist() == [4, 4]
    envs.reset(seed=0)
    with pytest.raises(ValueError, match="from 0 to 3, got 4"):
        envs.step([[0, 4], [0, 0]])
    pytest.importorskip("gymnax")
    assert adapters.to_gymnax(*yard()).num_actions == 4
