import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxsim
from jaxsim import Outcome
from tests import reference
from tests.helpers import DOWN, LEFT, RIGHT, WAIT, assert_same, key, pathfinding, play

REWARDS = {"step": -1, "boundary": -2, "wall": -4, "collision": -8, "goal": 16}


@pytest.mark.parametrize(
    ("on_goal", "rule"),
    [("stay", "follow"), ("vanish", "follow"), ("vanish", "none"), ("next", "priority")],
)
@settings(max_examples=15)
@given(seed=st.integers(0, 2**32))
def test_episodes_match_the_reference(on_goal, rule, seed):
    rng = np.random.default_rng(seed)
    free = list(map(tuple, rng.permutation(list(np.ndindex(4, 5))).tolist()))
    walls, cells = reference.plane_of(free[17:], (4, 5)), dict(enumerate(free[:10]))
    lists = {agent: [free[i] for i in rng.integers(0, 17, 2)] for agent in cells}
    options = {f"{name}_reward": value for name, value in REWARDS.items()}
    options |= {"on_goal": on_goal, "collisions": rule, "view_radius": 2, "max_steps": 20}
    goals = [own if on_goal == "next" else own[0] for own in lists.values()]
    env, params = pathfinding(free[:10], goals, walls=walls, **options)
    state, ts = env.reset(key(), params)
    while not ts.done:
        actions = rng.integers(0, 5, 10)
        state, ts = env.step(key(), state, actions, params)
        cells, outcomes, crossed = reference.move(walls, cells, actions, rule)
        arrived = {agent for agent in cells if cells[agent] == lists[agent][0]}
        paid = set() if on_goal == "stay" and len(arrived) < 10 else arrived
        rewards = {
            agent: REWARDS["step"]
            + REWARDS["boundary"] * crossed[agent]
            + REWARDS["wall"] * (outcome == reference.WALL)
            + REWARDS["collision"] * (outcome == reference.AGENT)
            + REWARDS["goal"] * (agent in paid)
            for agent, outcome in outcomes.items()
        }
        for agent in paid:
            if on_goal == "next":
                lists[agent].reverse()
            elif on_goal == "vanish":
                del cells[agent]
        expected = np.zeros((10, 3, 5, 5), np.uint8)
        for agent, cell in cells.items():
            assert tuple(np.asarray(state.positions)[agent]) == cell
            expected[agent] = (
                reference.window(walls, cell, 2, outside=1),
                reference.window(reference.plane_of(cells.values(), (4, 5)), cell, 2),
                reference.goal_window(cell, lists[agent][0], 2),
            )
        np.testing.assert_array_equal(ts.obs, expected)
        assert ts.reward.tolist() == [rewards.get(agent, 0) for agent in range(10)]
        assert ts.outcome.tolist() == [outcomes.get(agent, 0) for agent in range(10)]
        assert ts.terminated.tolist() == [agent not in cells for agent in range(10)]


def test_a_train_is_seen_whole_in_every_index_order():
    for cols in itertools.permutations(range(4)):
        env, params = pathfinding([(0, col) for col in cols], [(0, 5)] * 4, size=(1, 6))
        state, ts = play(env, params, [RIGHT] * 4)[-1]
        assert state.positions[:, 1].tolist() == [col + 1 for col in cols]
        for col, view in zip(cols, np.asarray(ts.obs), strict=True):
            assert (np.flatnonzero(view[1, 5]) - 5 + col + 1).tolist() == [1, 2, 3, 4]


def test_a_departed_agent_is_gone():
    env, params = pathfinding([(0, 1), (0, 0)], [(0, 1), (0, 3)], size=(1, 4), on_goal="vanish")
    _, (_, first), (state, ts) = play(env, params, [WAIT, WAIT], [RIGHT, RIGHT])
    assert (first.reward.tolist(), first.terminated.tolist()) == ([1, 0], [True, False])
    assert state.positions.tolist() == [[0, 1], [0, 1]]
    assert (ts.reward.tolist(), ts.outcome.tolist()) == ([0, 0], [Outcome.WAITED, Outcome.MOVED])
    assert not ts.obs[0].any()
    assert ts.obs[1, 1].sum() == env.global_observation(state, params)[1].sum() == 1


@pytest.mark.parametrize("action", [5, 99, -1, 2**32 + 4])
def test_an_action_out_of_range_waits(action):
    state, ts = play(*pathfinding([(0, 0)], [(0, 2)], size=(1, 3)), [action])[-1]
    assert (state.positions.tolist(), ts.outcome.tolist()) == ([[0, 0]], [Outcome.INVALID])


def test_endings():
    env, params = pathfinding([(0, 0)], [(0, 2)], size=(1, 3), max_steps=3)

    def flags(*actions):
        history = play(env, params, *([action] for action in actions))
        return [(ts.terminated.item(), ts.truncated.item(), ts.done.item()) for _, ts in history]

    going, terminated, truncated = (False, False, False), (True, False, True), (False, True, True)
    assert flags(WAIT, WAIT, WAIT) == [going] * 3 + [truncated]
    assert flags(RIGHT, RIGHT) == [going] * 2 + [terminated]
    assert flags(WAIT, RIGHT, RIGHT) == [going] * 3 + [terminated]


@pytest.mark.parametrize("actions", [[RIGHT, RIGHT], [WAIT, WAIT, RIGHT]])
def test_a_done_world_is_frozen(actions):
    env, params = pathfinding([(0, 0)], [(0, 2)], size=(1, 3), max_steps=3, step_reward=-1)
    *_, (ended, last), (state, ts) = play(env, params, *([a] for a in [*actions, LEFT]))
    assert_same(ended, state)
    assert_same(ts, last.replace(reward=0 * last.reward, outcome=0 * last.outcome))


def test_a_reset_onto_the_goals_neither_ends_nor_pays():
    env, params = pathfinding([(0, 0)], [(0, 0)], size=(1, 3))
    (_, first), (state, ts) = play(env, params, [WAIT])
    assert (first.done, first.reward.item(), ts.done, ts.reward.item()) == (False, 0, True, 1)
    assert env.metrics(state)["sum_of_costs"] == 0


def test_costs_count_the_last_arrival():
    env, params = pathfinding([(0, 0), (1, 0)], [(0, 1), (1, 4)], size=(2, 5))
    history = play(env, params, [RIGHT, RIGHT], [RIGHT, RIGHT], [WAIT, RIGHT], [LEFT, RIGHT])
    costs = {"sum_of_costs": 8, "makespan": 4, "collisions": 0, "steps": 4}
    assert env.metrics(history[-1][0]) == {"arrived": 1, "success": True} | costs
    assert env.metrics(history[1][0])["arrived"] == 0.5
    state, _ = play(env, params, [RIGHT, WAIT], [WAIT, RIGHT], [DOWN, WAIT], [WAIT, WAIT])[-1]
    assert (env.metrics(state)["sum_of_costs"], env.metrics(state)["collisions"]) == (1 + 4, 1)


def test_totals_do_not_wrap():
    env, params = pathfinding([(0, 0), (1, 0), (0, 1)], [(1, 4)] * 3, size=(2, 5))
    state, _ = env.reset(key(), params)
    for each, total in [(2**29, 3 * 2**29), (2**30, 2**31 - 1), (2**31 - 1, 2**31 - 1)]:
        assert state.total(np.full(3, each, np.int32)) == total


def test_goal_lists_go_round():
    env, params = pathfinding([(0, 0)], [[(0, 2), (0, 0)]], size=(1, 3), on_goal="next")
    history = play(env, params, *([a] for a in [RIGHT, RIGHT, LEFT, LEFT, RIGHT, RIGHT]))
    assert [ts.reward.item() for _, ts in history] == [0, 0, 1, 0, 1, 0, 1]
    assert env.metrics(history[-1][0]) == {"throughput": 0.5, "collisions": 0, "steps": 6}
    assert not history[-1][1].terminated.any()


def test_drawn_goals_are_in_reach_and_elsewhere():
    env, params = pathfinding([(0, 4)], [(0, 4)], walls=[[0, 0, 1, 0, 0, 0]], on_goal="next")
    state, _ = env.reset(key(), params)
    cols = [env.step(key(i), state, [WAIT], params)[0].goals[0, 1].item() for i in range(200)]
    assert set(cols) == {3, 5}
    assert 70 < cols.count(3) < 130


def test_num_active_leaves_slots_unused():
    env, params = pathfinding([(0, 0), (0, 1)], [(0, 1), (0, 3)], size=(1, 4), num_active=1)
    (_, first), (state, ts) = play(env, params, [RIGHT, RIGHT])
    assert first.terminated.tolist() == [False, True]
    assert (ts.reward.tolist(), env.metrics(state)["arrived"]) == ([1, 0], 1)


def test_the_vector_is_the_position_and_the_way_to_the_goal():
    ((_, ts),) = play(*pathfinding([(1, 3)], [(0, 4)], size=(2, 5), observation="vector"))
    assert ts.obs.tolist() == [[1, 3, -1, 1]]


def test_a_scenario_needs_goals():
    with pytest.raises(ValueError, match="with goals"):
        play(
            *jaxsim.make(
                "Pathfinding-v0", scenarios=jaxsim.Scenario.create(size=2, starts=[(0, 0)])
            )
        )


def test_a_done_world_keeps_its_directions():
    """The agent rests on a goal of its list, whose successor would be searched from."""
    goals = [[(0, 1), (0, 1), (0, 2)]]
    options = {"on_goal": "next", "observation": "guided", "max_steps": 1}
    history = play(*pathfinding([(0, 0)], goals, size=(1, 3), **options), [RIGHT], [WAIT])
    assert_same(history[1][0], history[2][0])


def test_intents_show_which_moves_bring_each_visible_agent_closer():
    starts, goals = [(1, 1), (0, 1), (1, 2), (2, 0)], [(0, 0), (2, 1), (1, 2), (2, 2)]
    scenario = jaxsim.Scenario.create(size=3, starts=starts, goals=goals)
    options = {"observation": "intents", "view_radius": 1, "num_active": 3}
    env, params = jaxsim.make("Pathfinding-v0", scenarios=scenario, **options)
    obs = np.asarray(env.reset(key(), params)[1].obs)
    assert env.observation_space.contains(obs[0])
    # As (move, row, column): agent 0 would go up or left, 1 down, 2 has arrived and 3 is absent.
    assert np.argwhere(obs[0, 4:8]).tolist() == [[0, 1, 1], [1, 0, 1], [2, 1, 1]]
    # From the next cells, agent 0 would go on up or left, and 1 down.
    assert np.argwhere(obs[0, 8:]).tolist() == [[0, 1, 0], [1, 1, 1], [2, 0, 1]]
    assert not obs[3].any()
