import jax
import numpy as np
import pytest

import jaxsim
from jaxsim import Scenario
from tests import reference
from tests.helpers import LEFT, RIGHT, WAIT, key, play

SHAPE = {"size": (7, 9), "num_agents": 20, "view_radius": 2}


def tag(chasers, runners, **options):
    teams = [1] * len(chasers) + [0] * len(runners)
    world = Scenario.create(size=(3, 5), starts=chasers + runners, extras={"teams": teams})
    return jaxsim.make("Tag-v0", scenarios=world, num_agents=5, view_radius=0, **options)


@pytest.mark.parametrize("rule", ["follow", "none"])
def test_every_step_matches_the_reference(rule):
    env, params = jaxsim.make("Tag-v0", **SHAPE, collisions=rule, tag_reward=12, max_steps=8)
    rng, num_taggers = np.random.default_rng(0), set()
    for seed in range(6):
        state, ts = jax.device_get(env.reset(key(seed), params))
        cells = dict(enumerate(map(tuple, state.positions.tolist())))
        chasers = set(range(5))
        while not ts.done:
            actions = rng.integers(0, 5, 20)
            state, ts = jax.device_get(env.step(key(), state, actions, params))
            cells, _, _ = reference.move(state.walls, cells, actions, rule)
            rewards = np.zeros(20)
            for runner in cells.keys() - chasers:
                near = [c for c in chasers if abs(np.subtract(cells[c], cells[runner])).sum() <= 1]
                if near:
                    del cells[runner]
                    rewards[runner] -= 12
                    rewards[near] += 12 / len(near)
                    num_taggers.add(len(near))

            np.testing.assert_allclose(ts.reward, rewards, atol=1e-5)
            over = cells.keys() == chasers
            assert ts.terminated.tolist() == [over or agent not in cells for agent in range(20)]
            teams = [[cells[a] for a in team] for team in (chasers, cells.keys() - chasers)]
            planes = [state.walls, *(reference.plane_of(team, (7, 9)) for team in teams)]
            expected = np.zeros_like(ts.obs)
            for agent, cell in cells.items():
                assert tuple(state.positions[agent]) == cell
                expected[agent, :3] = [reference.window(p, cell, 2, p is planes[0]) for p in planes]
                expected[agent, 3] = agent in chasers
            np.testing.assert_array_equal(ts.obs, expected)
        assert env.metrics(state)["tagged"] == pytest.approx((20 - len(cells)) / 15)
    assert {1, 2} <= num_taggers


def test_chasers_share_each_runner_and_end_with_the_last():
    env, params = tag([(1, 0), (1, 2), (0, 0)], [(1, 1), (1, 4)])
    state, ts = play(env, params, [WAIT, WAIT, WAIT, WAIT, LEFT])[1]
    assert ts.reward.tolist() == [0.5, 1.5, 0, -1, -1]
    assert (ts.terminated.all(), ts.truncated.any(), env.metrics(state)["tagged"]) == (1, 0, 1)


def test_only_the_cells_after_the_move_count_and_rows_do_not_wrap():
    env, params = tag([(0, 0), (2, 0)], [(0, 1), (1, 4)], max_steps=1)
    _, ts = play(env, params, [WAIT, WAIT, RIGHT, WAIT, WAIT])[1]
    assert ts.truncated.tolist() == [True] * 4 + [False]
    assert not ts.reward.any()


@pytest.mark.parametrize(
    ("share", "agents", "chasers"), [(0.25, 20, 5), (0.3, 10, 3), (0, 20, 1), (1, 8, 7)]
)
def test_the_first_slots_chase_and_each_team_has_an_agent(share, agents, chasers):
    env, params = jaxsim.make("Tag-v0", **SHAPE, chaser_share=share, num_active=agents)
    assert env.reset(key(), params)[1].info["team"].tolist() == [1] * chasers + [0] * (20 - chasers)


def teams(values):
    world = Scenario.create(size=2, starts=[(0, 0), (1, 1)], extras={"teams": values})
    return {"scenarios": world}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"num_agents": 1}, "at least 2"),
        ({"chaser_share": 1.5}, "at most 1"),
        (teams([0, 2]), "for each agent"),
        (teams([1]), "for each agent"),
        (teams([0, 1, 1]), "at most 2 numbers"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        jaxsim.make("Tag-v0", **options)


def test_teams_under_the_name_that_info_has_are_not_ignored():
    world = jaxsim.Scenario.create(size=3, starts=[(0, 0), (2, 2)], extras={"team": [0, 1]})
    with pytest.raises(ValueError, match="the teams go in"):
        jaxsim.make("Tag-v0", scenarios=world)
