"""The example of a user's task that is made of the blocks."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import jaxsim
from jaxsim.render import to_text
from jaxsim.testing import check_env
from tests.helpers import RIGHT, key

SOURCE = Path(__file__).parents[2] / "examples/harvest.py"
WAIT, AHEAD, FIRE = 0, 1, 7


@pytest.fixture(autouse=True)
def _registered():
    runpy.run_path(str(SOURCE))


def test_it_is_short_and_passes_the_check():
    assert len(SOURCE.read_text().splitlines()) < 80
    env, params = jaxsim.make("Harvest-v0")
    assert (env.size, env.num_agents) == ((18, 24), 7)
    check_env(env, params, num_steps=12)


def test_an_agent_that_is_struck_comes_back_and_an_apple_that_is_eaten_grows_again():
    planes = jaxsim.text_map(".A.P\nAAA#", tree_cells="A", entry_cells="P")
    world = jaxsim.Scenario.create(walls=planes.pop("walls"), starts=[(0, 0), (0, 2)])
    env, params = jaxsim.make("Harvest-v0", scenarios=world, max_steps=2000, **planes)
    state, _ = env.reset(key(), params)
    state = state.replace(headings=np.int32([RIGHT, RIGHT]))

    state, ts = env.step(key(1), state, [FIRE, WAIT], params)
    assert to_text(env.scene(state)) == "A>: : .\n~ ~ ~ #"
    assert ts.obs[0, 3, 6:10, 5].tolist() == [0, 1, 1, 0]  # the beam, straight ahead
    assert not ts.obs[1].any()
    state, ts = env.step(key(2), state, [AHEAD, AHEAD], params)
    assert (ts.reward.tolist(), state.apples[0, 1]) == ([1, 0], False)

    state, _ = env.step(key(3), state, [2, WAIT], params)
    history = []
    for step in range(4, 600):
        state, _ = env.step(key(step), state, [WAIT, WAIT], params)
        history.append(bool(state.present[1]))
    assert history.index(True) + 4 == 26
    assert (state.positions[1].tolist(), state.apples[0, 1]) == ([0, 3], True)


@pytest.mark.parametrize("option", [{"view_radius": 1}, {"layout": "maze"}])
def test_an_option_that_would_do_nothing_is_refused(option):
    with pytest.raises(ValueError, match="of its own"):
        jaxsim.make("Harvest-v0", **option)
