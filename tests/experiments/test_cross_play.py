"""`ByTeam`, `cross_play` and `jaxsim eval --cross`."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsim
from jaxsim.policies import ByTeam, Random, Shielded


def hall():
    """The chaser needs two steps to the right, and the runner has nowhere to go."""
    row = jaxsim.Scenario.create(size=(1, 4), starts=[(0, 0), (0, 3)], extras={"teams": [1, 0]})
    return jaxsim.make("Tag-v0", scenarios=row, max_steps=2)


def wait(key, obs):
    return jnp.zeros(len(obs), int)


def right(key, obs):
    return jnp.full(len(obs), 4)


def test_each_pairing_has_a_row_with_each_teams_return():
    rows = jaxsim.cross_play(hall(), [{"still": wait}, [wait, right]], episodes=1)
    names = "policy", "runner_policy", "chaser_policy", "runner_return", "chaser_return"
    assert [[row[name] for name in names] for row in rows] == [
        ["still vs wait", "still", "wait", 0, 0],
        ["still vs right", "still", "right", -1, 1],
    ]


def test_groups_meet_member_by_member():
    (row,) = jaxsim.cross_play(hall(), [wait, {"both": [wait, right]}], episodes=1)
    assert (row["seeds"], row["chaser_return"]) == (2, 0.5)
    with pytest.raises(ValueError, match="three has 3 and two has 2"):
        jaxsim.cross_play(hall(), [{"three": [wait, right, "random"]}, {"two": [wait, right]}])


def test_a_team_may_play_on_the_host_or_by_a_name():
    hosted = jaxsim.host_policy(lambda obs: np.full(len(obs), 4))
    assert jaxsim.evaluate(hall(), ByTeam(["random", hosted]), episodes=2)[0]["tagged"] == 1


@pytest.mark.parametrize("dtype", ["uint32", "uint64", "int64"])
def test_the_teams_actions_may_differ_in_type_and_none_wraps_into_a_valid_one(dtype):
    env, params = hall()
    state, ts = jax.jit(env.reset)(key := jax.random.key(0), params)
    wide = np.iinfo(dtype).max // 2 + 5  # the low bits of a 64-bit one are an action
    for action, expected in (3, 3), (wide, None):
        policy = ByTeam([lambda key, obs, x=action: jnp.asarray(np.full(2, x, dtype)), right])
        with jax.enable_x64():
            _, actions = policy.act(key, ((), ()), state, ts, params)
        assert (actions.dtype, actions[0]) == (np.int32, 4)
        assert actions[1] == expected if expected else actions[1] < 0


def test_every_teams_observation_is_checked():
    class Farsighted(Random):
        observation_options = {"view_radius": 9}

    class Fitting(Random):
        observation_options = {"view_radius": 5}

    both = ByTeam([Farsighted(), Fitting()])
    for policy in (both, Shielded(both)):
        with pytest.raises(ValueError, match="view_radius = 9"):
            jaxsim.evaluate(hall(), policy)


def test_a_team_may_be_played_by_a_plain_object():
    class Rightwards:
        def init(self, key, state, params):
            return ()

        def act(self, key, carry, state, ts, params):
            return carry, right(key, ts.obs)

    assert jaxsim.evaluate(hall(), ByTeam([wait, Rightwards()]), episodes=1)[0]["tagged"] == 1


def test_teams_cannot_each_have_a_shield(tmp_path):
    config = tmp_path / "tag.toml"
    config.write_text('version = 1\n[env]\nid = "Tag-v0"\n[eval]\ncross = true\n')
    with pytest.raises(ValueError, match="takes no shield"):
        jaxsim.evaluate(config, shield=True)


def test_the_lineups_must_fit_the_teams():
    with pytest.raises(ValueError, match="3 policies, and Tag has the teams runner, chaser"):
        jaxsim.cross_play(hall(), [wait] * 3)
    with pytest.raises(ValueError, match="Pathfinding has no teams"):
        jaxsim.cross_play(jaxsim.make("Pathfinding-v0", size=3, num_agents=2), [wait, wait])
    with pytest.raises(ValueError, match="a list of each team's policies"):
        jaxsim.cross_play(hall(), {"runner": wait})
    with pytest.raises(ValueError, match="takes a list"):
        ByTeam(wait)
