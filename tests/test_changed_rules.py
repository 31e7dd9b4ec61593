"""Tasks that mask actions, reorder moves or change walls, and the planners that play them."""

import jax.numpy as jnp
import numpy as np
import pytest
from jaxsim.envs.pathfinding import Pathfinding

import jaxsim
from jaxsim import Batch, Outcome, Scenario, grid, rollout
from jaxsim.policies import Greedy, Lookahead, Pibt, Shielded
from jaxsim.testing import check_env
from tests.helpers import RIGHT, WAIT, key

WEIGHTED = {"lanes": Pibt("lanes"), "lookahead": Lookahead(None, window=6, rounds=2)}
ALL = {"greedy": "greedy", "pibt": "pibt", "shield": Shielded(Greedy())} | WEIGHTED
PLANNERS = pytest.mark.parametrize("policy", ALL.values(), ids=ALL)
DOOR = Scenario.create(walls=["..#.."], starts=[(0, 0)], goals=[(0, 4)])


def make(task, scenario, **options):
    jaxsim.register(f"{task.__name__}-v0", task)
    return jaxsim.make(f"{task.__name__}-v0", scenarios=scenario, view_radius=1, **options)


def played(task, scenario, policy, keep, **options):
    env, params = make(task, scenario, **options)
    return rollout(key(), Batch(env, 2, autoreset="off"), policy, params, 8, keep)


class Restless(Pathfinding):
    """Nobody may go right in row 0, or wait in row 1. Taking a masked action costs 1."""

    def action_mask(self, state):
        banned = jnp.where(state.positions[:, :1] == 0, RIGHT, WAIT)
        return super().action_mask(state) & (jnp.arange(5) != banned)

    def reward(self, before, actions, after, params):
        return self.action_mask(before)[jnp.arange(len(actions)), actions] - 1.0


@PLANNERS
def test_planners_take_no_masked_action(policy):
    world = Scenario.create(size=(2, 3), starts=[(0, 0), (1, 0)], goals=[(0, 2), (1, 1)])
    _, (rewards, outcomes) = played(Restless, world, policy, lambda _, ts: (ts.reward, ts.outcome))
    assert not rewards.any()
    assert (outcomes[..., 1] != Outcome.WAITED).all()


class Reordered(Pathfinding):
    moves = grid.MOVES[[0, 4, 3, 1, 2]]


class NeverLeft(Pathfinding):
    moves = grid.MOVES[[0, 1, 2, 4]]


@pytest.mark.parametrize("policy", ["greedy", "pibt"])
def test_planners_use_the_tasks_own_moves_or_refuse_it(policy):
    world = Scenario.create(size=3, starts=[(0, 0), (2, 2)], goals=[(2, 1), (0, 1)])
    state, _ = played(Reordered, world, policy, None, collisions="none", observation="none")
    assert state.done.all()
    with pytest.raises(ValueError, match=r"none of this task's moves is \(0, -1\)"):
        played(NeverLeft, world, policy, None)


class Opens(Pathfinding):
    def move(self, key, state, actions, params):
        state = super().move(key, state, actions, params)
        return self.with_walls(state, state.walls & (state.time < 2))


class OpensByHand(Pathfinding):
    def move(self, key, state, actions, params):
        state = super().move(key, state, actions, params)
        walls = state.walls & (state.time < 2)
        return state.replace(
            walls=walls,
            terrain=grid.Terrain.create(walls, self.moves, state.terrain.size),
            wall_table=grid.WindowTable.create(walls, self.view_radius, outside=True),
        )


@pytest.mark.parametrize("policy", ALL.values(), ids=ALL)
def test_planners_and_the_guided_channel_follow_a_wall_that_opens(policy):
    state, guide = played(
        Opens, DOOR, policy, lambda _, ts: ts.obs[0, 0, 3, 1, 2], observation="guided"
    )
    assert state.time.tolist() == [6, 6]
    assert guide.tolist() == [0, 1, 1, 1, 1, 0, 0, 0]


def test_new_goals_are_drawn_on_the_changed_map():
    env, params = make(Opens, DOOR, on_goal="next")
    state, _ = env.reset(key(), params)
    opened = env.with_walls(state, ["....."]).next_goals
    goals = [opened.following(key(n), state.goals_reached, state.positions) for n in range(24)]
    assert set(np.ravel(goals).tolist()) == {0, 1, 2, 3, 4}


@pytest.mark.parametrize(
    ("options", "table"),
    [({"on_goal": "next"}, "next_goals"), ({"observation": "guided"}, "directions")],
)
def test_check_env_names_a_stale_table(options, table):
    with pytest.raises(AssertionError, match=rf"^walls: .* {table} again. Use `env.with_walls`"):
        check_env(*make(OpensByHand, DOOR, **options), num_steps=3)


def test_solid_landmarks_and_padding_outlast_a_change_of_walls():
    world = Scenario.create(
        size=(1, 2), starts=[(0, 0)], landmarks=[(0, 1)], landmark_kinds="solid"
    )
    env, params = jaxsim.make("Landmarks-v0", scenarios=world, size=(1, 3), view_radius=1)
    state = env.with_walls(env.reset(key(), params)[0], ["..."])
    assert state.walls.tolist() == [[False, False, True]]
    assert not env.action_mask(state)[0, RIGHT]
    with pytest.raises(ValueError, match="shape"):
        env.with_walls(state, [".."])


class FaintWalls(Pathfinding):
    def windows(self, state):
        walls, *others = super().windows(state)
        return [walls / 2, *others]


def test_pogemas_observation_keeps_the_values_of_a_subclasss_channel():
    env, params = make(FaintWalls, DOOR, observation="pogema")
    assert env.reset(key(), params)[1].obs[0, 0, 1].tolist() == [0.5, 0, 0]
