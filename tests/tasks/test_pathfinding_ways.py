"""The observation "ways", and the mirror images of Pathfinding's observations."""

import jax
import numpy as np
import pytest

import jaxsim
from tests.helpers import DOWN, LEFT, RIGHT, WAIT, key, pathfinding, play

ON_GOALS, SHORTEST, LEEWAY, DEAD_ENDS, TRAIL = range(3, 8)


def drawn(text):
    return [[int(mark) for mark in row] for row in text.split()]


def test_the_channels_of_a_junction_with_a_dead_end():
    walls = np.array(drawn("1110111 1111111 1110111 1110111 0000000 1110111 1110111 1110111"), bool)
    starts, goals = [(4, 3), (4, 5), (5, 3)], [(4, 6), (4, 5), (7, 3)]
    options = {"walls": walls, "observation": "ways", "view_radius": 3}
    env, params = pathfinding(starts, goals, **options)
    obs = np.asarray(env.reset(key(), params)[1].obs[0])
    assert env.observation_space.contains(obs)
    assert np.argwhere(obs[ON_GOALS]).tolist() == [[3, 5]]
    assert obs[LEEWAY].tolist() == drawn("0000000 0002000 0003000 1234444 0003000 0002000 0001000")
    np.testing.assert_array_equal(obs[SHORTEST], obs[LEEWAY] == 4)
    # The other three arms reach the edge of the view, and may lead on.
    assert np.argwhere(obs[DEAD_ENDS]).tolist() == [[1, 3], [2, 3]]


def test_the_trail_fades_and_an_agent_that_has_left_sees_nothing():
    options = {"size": (2, 4), "observation": "ways", "view_radius": 1, "on_goal": "vanish"}
    world = pathfinding([(0, 0), (1, 0)], [(0, 3), (1, 1)], **options)
    actions = [RIGHT, RIGHT], [RIGHT, WAIT], [DOWN, WAIT], [LEFT, WAIT]
    obs = np.asarray(play(*world, *actions)[-1][1].obs)
    assert obs[0, TRAIL].tolist() == drawn("123 004 000")
    assert not obs[1].any()


@pytest.mark.parametrize("size", [(1, 2), (2, 1)])
def test_a_map_of_one_line(size):
    env, params = jaxsim.make(
        "Pathfinding-v0", size=size, layout="empty", num_agents=1, observation="ways", view_radius=1
    )
    assert env.reset(key(), params)[1].obs[0, SHORTEST].sum() == 2


@pytest.mark.parametrize("observation", ["window", "guided", "intents", "ways", "pogema"])
def test_a_mirrored_observation_is_that_of_the_mirrored_world(observation):
    rng = np.random.default_rng(0)
    walls = np.zeros((7, 7), bool)
    walls[[1, 1, 2, 4, 4, 5, 3], [1, 2, 4, 1, 5, 3, 3]] = True
    starts, goals = (rng.permutation(np.argwhere(~walls))[:9] for _ in range(2))
    actions = rng.integers(5, size=9)

    def observed(walls, starts, goals, actions):
        options = {"observation": observation, "view_radius": 2}
        env, params = pathfinding(starts, goals, walls=walls, **options)
        return env, play(env, params, actions)[-1][1].obs

    env, obs = observed(walls, starts, goals, actions)
    flipped = (cells * [-1, 1] + [6, 0] for cells in (starts, goals))
    _, image = observed(walls[::-1], *flipped, np.array([0, 2, 1, 3, 4])[actions])
    np.testing.assert_array_equal(env.mirrored(obs, False), image)
    turned = np.array([0, 3, 4, 1, 2])[actions]
    _, image = observed(walls.T, starts[:, ::-1], goals[:, ::-1], turned)
    np.testing.assert_array_equal(env.mirrored(obs, True), image)


@pytest.mark.parametrize(
    ("id", "observation"),
    [("Pathfinding-v0", "vector"), ("Fleet-v0", "window"), ("Fleet-v0", "guided")],
)
def test_coordinates_and_headings_are_not_mirrored(id, observation):
    env, params = jaxsim.make(id, size=4, num_agents=2, observation=observation)
    with pytest.raises(ValueError, match=f'cannot mirror its observation "{observation}"'):
        env.mirrored(jax.eval_shape(env.reset, key(), params)[1].obs, False)
