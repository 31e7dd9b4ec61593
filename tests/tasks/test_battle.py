import collections

import jax
import numpy as np
import pytest
from jaxsim.envs.battle import charge, rules

import jaxsim
from jaxsim.bits.random import Stream, distinct_ranks, seed_of
from jaxsim.policies import ByTeam
from tests.helpers import key, play
from tests.tasks.battle_reference import ATTACKS, MOVES, World

WAIT = MOVES.index((0, 0))
LEFT, RIGHT = (len(MOVES) + ATTACKS.index((0, side)) for side in (-1, 1))


def row(*cols, teams):
    starts = [(0, col) for col in cols]
    world = jaxsim.Scenario.create(size=(1, 9), starts=starts, extras={"teams": teams})
    return jaxsim.make("Battle-v0", scenarios=world, num_agents=3, view_radius=1)


def brawling(world, rng):
    """Most agents that stand beside an enemy strike one, and the rest act at random."""
    holders, actions = world.holders(), rng.integers(0, 21, len(world.cells))
    for agent in holders.values():
        near = [holders.get(world.beside(agent, step), agent) for step in ATTACKS]
        aims = [n for n, other in enumerate(near) if world.teams[other] != world.teams[agent]]
        if aims and rng.random() < 0.8:
            actions[agent] = len(MOVES) + rng.choice(aims)
    return actions


def test_crowded_battles_equal_the_slow_twins():
    walls = np.pad(np.zeros((5, 7), bool), 1, constant_values=True)
    walls[3, 4] = True
    options = {"walls": walls, "num_agents": 26, "view_radius": 3, "max_steps": 25}
    (env, params), (floats, _) = (jaxsim.make(id, **options) for id in ("Battle-v0", "battle_v4"))
    observe, rng, met = jax.jit(floats.observe), np.random.default_rng(0), collections.Counter()
    ranks = jax.jit(lambda key: distinct_ranks(seed_of(key, Stream.BLOWS), env.num_agents))
    for episode in range(12):
        state, ts = env.reset(key(episode), params)
        cells = list(map(tuple, state.positions.tolist()))
        world = World(walls, cells, [0] * 13 + [1] * 13, [100] * 26)
        while not ts.done:
            actions, step_key = brawling(world, rng), key(int(rng.integers(2**31)))
            rewards = world.step(actions, np.argsort(ranks(step_key)))
            state, ts = jax.device_get(env.step(step_key, state, actions, params))
            assert list(map(tuple, state.positions.tolist())) == world.cells
            assert state.health.tolist() == world.health
            assert ts.terminated.tolist() == [world.is_over() or not x for x in world.health]
            np.testing.assert_allclose(ts.reward, rewards, atol=1e-6)
            np.testing.assert_array_equal(ts.obs, seen := world.observe(3), strict=True)
            scaled = seen.transpose(0, 2, 3, 1) / [1, 1, 100, 1, 100]
            np.testing.assert_allclose(observe(state, params), scaled, atol=1e-6)
            met["hit and died"] += (state.hit & state.died).sum()
            met["killed and died"] += (state.killed & state.died).sum()
            met["wiped out"] += world.is_over()
    assert min(met.values()) > 0, met


def test_the_sixth_hit_kills_and_ends_the_battle():
    env, params = row(0, 1, teams=[0, 1])
    history = play(env, params, *[[RIGHT, WAIT, WAIT]] * 6)
    assert [int(state.health[1]) for state, _ in history] == [100, 81, 62, 43, 24, 5, 0]
    np.testing.assert_allclose(history[1][1].reward, [0.095, -0.005, 0], atol=1e-6)
    state, ts = history[-1]
    np.testing.assert_allclose(ts.reward, [4.895, -0.1, 0], atol=1e-6)
    assert ts.terminated.all()
    metrics = env.metrics(state)
    assert [metrics[name] for name in ("red_won", "blue_won", "wiped_out")] == [True, False, True]
    assert env.scene(state).counts.tolist() == [1, 0, 1, 0]


def test_the_larger_team_does_not_win_without_a_blow():
    env, params = row(0, 2, 4, teams=[0, 0, 1])
    for active in 2, 3:
        metrics = env.metrics(env.reset(key(), params.replace(num_active=active))[0])
        assert (metrics["red_won"], metrics["blue_won"]) == (False, False)
    with pytest.raises(ValueError, match="needs two teams"):
        row(0, 2, teams=[1, 1])


@pytest.mark.parametrize(("observation", "axes"), [("window", (2, 3)), ("magent", (1, 2))])
def test_turning_blue_changes_only_its_windows_and_the_names_of_its_actions(observation, axes):
    options = {"size": 6, "layout": "empty", "num_agents": 21, "view_radius": 2}
    plain, turned = (
        jaxsim.make("Battle-v0", observation=observation, turn_blue=turn, **options)
        for turn in (False, True)
    )
    opposite = [MOVES.index((-down, -right)) for down, right in MOVES]
    opposite += [len(MOVES) + ATTACKS.index((-down, -right)) for down, right in ATTACKS]
    actions, is_blue = np.random.default_rng(0).integers(0, 21, (9, 21)), np.arange(21) > 10
    state, ts = play(*plain, *actions)[-1]
    same, seen = play(*turned, *np.where(is_blue, np.take(opposite, actions), actions))[-1]
    np.testing.assert_array_equal(same.positions, state.positions)
    np.testing.assert_array_equal(same.health, state.health)
    np.testing.assert_array_equal(seen.obs[~is_blue], ts.obs[~is_blue])
    np.testing.assert_array_equal(seen.obs[is_blue], np.flip(ts.obs[is_blue], axes))
    act = jax.jit(lambda state: charge.act(key(), (), state, None, None)[1])
    assert (act(same) == np.where(is_blue, np.take(opposite, act(state)), act(state))).all()


def test_an_invalid_action_is_a_wait():
    tall = jaxsim.Scenario.create(size=(9, 1), starts=[(4, 0), (8, 0)])
    env, params = jaxsim.make("Battle-v0", scenarios=tall, observation="none")
    state, ts = play(env, params, [21, 0])[-1]
    assert state.positions[:, 0].tolist() == [4, 6]
    assert ts.outcome.tolist() == [jaxsim.Outcome.INVALID, jaxsim.Outcome.MOVED]


def test_the_preset_has_magents_defaults():
    env, params = jaxsim.make("battle_v4")
    assert (env.size, env.num_agents) == ((45, 45), 162)
    assert (env.num_actions, params.max_steps) == (21, 1000)
    assert (env.observation_space.shape, env.observation_space.dtype) == ((13, 13, 5), np.float32)
    assert jaxsim.make("battle_v4", size=200)[0].num_agents == 3200


@pytest.mark.parametrize(("size", "slots"), [((4, 12), 2), ((9, 21), 18), ((40, 13), 38)])
def test_formations_of_any_number_fit_the_arena(size, slots):
    assert rules.room(size) == slots
    formation = jax.jit(rules.formation, static_argnums=(0, 1))
    for count in range(1, slots + 1):
        starts = np.asarray(formation(size, slots, count))[:count]
        assert len(np.unique(starts, axis=0)) == count
        assert ((starts > 0) & (starts < np.subtract(size, 1))).all()
        assert (starts[:, 1] > size[1] // 2).tolist() == [2 * n >= count for n in range(count)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 11}, "size, of at least 12"),
        ({"size": 12, "num_agents": 11}, "has room for 10"),
        ({"num_agents": 1}, "num_agents"),
        ({"num_active": 1}, "num_active"),
        ({"num_agents": 2.5}, "num_agents"),
        ({"layout": ["arena", "maze"]}, "cannot be mixed"),
        ({"turn_blue": "no"}, "turn_blue"),
        ({"collisions": "none"}, "collisions"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        jaxsim.make("Battle-v0", **options)


def test_the_script_strikes_the_weakest_or_closes_in():
    act = jax.jit(lambda state: charge.act(key(), (), state, None, None)[1])
    env, params = row(3, 4, 5, teams=[1, 0, 1])
    state, _ = env.reset(key(), params)
    assert act(state.replace(health=np.array([50, 9, 70]))).tolist() == [RIGHT, LEFT, LEFT]
    assert act(state.replace(health=np.array([70, 9, 50])))[1] == RIGHT
    state, _ = env.reset(key(), row(0, 2, 8, teams=[0, 0, 1])[1])
    assert [MOVES[action] for action in act(state)] == [(0, 1), (0, 2), (0, -2)]


def test_the_script_beats_random_play_and_refuses_other_tasks():
    task = jaxsim.make("Battle-v0", size=15, observation="none", max_steps=200)
    (result,) = jaxsim.evaluate(task, ByTeam(["random", charge]), episodes=8)
    assert (result["blue_won"], result["red_won"]) == (1, 0)
    with pytest.raises(ValueError, match="only Battle-v0"):
        jaxsim.evaluate(jaxsim.make("Tag-v0"), "jaxsim.envs.battle:charge", episodes=1)
