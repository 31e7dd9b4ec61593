import numpy as np
import pytest

import jaxsim
from jaxsim import Outcome, Scenario
from tests import reference
from tests.helpers import DOWN, DOWN_RIGHT, LEFT, RIGHT, UP, UP_LEFT, UP_RIGHT, WAIT, draws, play

WORLD = {
    "size": 4,
    "landmarks": [(0, 1), (1, 0), (2, 2), (0, 1)],
    "landmark_rewards": [2, -1, 10, 99],
    "landmark_kinds": ["marker", "solid", "terminal", "marker"],
}


def run(start, *actions):
    env, params = jaxsim.make("Landmarks-v0", scenarios=Scenario.create(starts=[start], **WORLD))
    return [
        (
            tuple(s.positions[0].tolist()),
            ts.reward.item(),
            ts.info["landmark"].item(),
            ts.outcome.item(),
        )
        for s, ts in play(env, params, *([action] for action in actions))[1:]
    ]


def test_a_marker_pays_on_entering_and_not_for_staying():
    assert run((0, 0), RIGHT, WAIT, UP) == [
        ((0, 1), 2, 0, Outcome.MOVED),
        ((0, 1), 0, -1, Outcome.WAITED),
        ((0, 1), -0.5, -1, Outcome.BOUNDARY),
    ]


def test_a_solid_landmark_pays_for_each_bump():
    assert run((0, 0), DOWN, DOWN) == [((0, 0), -1, 1, Outcome.WALL)] * 2


def test_a_terminal_landmark_ends_the_agent():
    assert run((1, 1), DOWN_RIGHT, LEFT) == [
        ((2, 2), 10, 2, Outcome.MOVED),
        ((2, 2), 0, -1, Outcome.WAITED),
    ]


def test_slides_pay_for_the_boundary_once_even_when_stopped():
    assert run((0, 0), UP_LEFT) == [((0, 0), -0.5, -1, Outcome.BOUNDARY)]
    assert run((0, 0), UP_RIGHT) == [((0, 1), 1.5, 0, Outcome.BOUNDARY)]
    assert run((2, 0), UP_LEFT) == [((2, 0), -1.5, 1, Outcome.WALL)]


def test_the_loser_of_a_contest_hits_nothing():
    world = Scenario.create(starts=[(0, 0), (0, 2)], **WORLD)
    _, ts = play(*jaxsim.make("Landmarks-v0", scenarios=world, collisions="follow"), [RIGHT, LEFT])[
        1
    ]
    assert ts.info["landmark"].tolist() == [0, -1]


def test_a_crowd_on_one_cell_sees_ones():
    env, params = jaxsim.make(
        "Landmarks-v0", scenarios=Scenario.create(starts=[(0, 0)] * 1000, **WORLD)
    )
    ((_, ts),) = play(env, params)
    planes = [([], 1), ([(0, 0)], 0), (WORLD["landmarks"], 0)]
    expected = [
        reference.window(reference.plane_of(c, (4, 4)), (0, 0), 5, out) for c, out in planes
    ]
    assert (np.asarray(ts.obs) == expected).all()
    assert ts.action_mask[0].tolist() == reference.action_mask(
        reference.plane_of([(1, 0)], (4, 4)), (0, 0), 9
    )


def test_drawn_landmarks_have_cells_of_their_own():
    states = draws(*jaxsim.make("Landmarks-v0", size=3, num_agents=4, num_landmarks=5), 10)
    for starts, landmarks in zip(states.positions, states.landmarks, strict=True):
        assert len(np.unique(np.concatenate([starts, landmarks]), axis=0)) == 9
    with pytest.raises(ValueError, match="4 agents and 6 other"):
        jaxsim.make("Landmarks-v0", size=3, num_agents=4, num_landmarks=6)
