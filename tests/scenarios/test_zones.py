"""`start_cells` and `goal_cells`."""

import jax
import numpy as np
import pytest

import jaxsim
from jaxsim.formats.table_sources import sources_to_tables, tables_to_sources
from jaxsim.scenarios import GoalSequence, Zones
from tests.helpers import key

# Three regions. B is both a start cell and a goal cell.
PLAN = np.array([list(row) for row in ("SSS.#BB#S", "G.G.#B.#G", "S..G#..#.")])
WALLS, STARTS, GOALS = PLAN == "#", np.isin(PLAN, ["S", "B"]), np.isin(PLAN, ["G", "B"])


def region(cells):
    return np.digitize(cells[..., 1], [4, 7])


def on(mask, cells):
    return mask[cells[..., 0], cells[..., 1]]


def make(**options):
    given = {"walls": WALLS, "start_cells": STARTS, "goal_cells": GOALS, "num_agents": 7}
    return jaxsim.make("Pathfinding-v0", **given | {"on_goal": "next"} | options)


def test_first_goals_are_elsewhere_in_reach_and_shared_only_if_they_must_be():
    @jax.jit
    @jax.vmap
    def draw(key, start_cells, goal_cells):
        return Zones.create(WALLS, start_cells, goal_cells).draw(key, 9, distinct_goals=False)

    rng = np.random.default_rng(0)
    masks = rng.random((2, 500, *WALLS.shape)) < rng.random((2, 500, 1, 1))
    drawn = jax.device_get(draw(jax.random.split(key(), 500), *masks))
    for index, (start_cells, goal_cells) in enumerate(zip(*(masks & ~WALLS), strict=True)):
        starts, goals = (cells[index][drawn.used[index]] for cells in (drawn.starts, drawn.goals))
        room, usable = np.bincount(region(np.argwhere(goal_cells)), minlength=3), 0
        for cell in np.argwhere(start_cells):
            usable += room[region(cell)] > on(goal_cells, cell)
        assert len(np.unique(starts, axis=0)) == len(starts) == min(usable, 9)
        assert (on(start_cells, starts) & on(goal_cells, goals)).all()
        assert ((region(starts) == region(goals)) & (starts != goals).any(axis=1)).all()
        for each, size in enumerate(room):
            own = goals[region(goals) == each]
            assert len(own) > size or len(np.unique(own, axis=0)) == len(own)


def test_every_goal_of_a_lifelong_episode_is_on_a_goal_cell():
    env, params = make(observation="none", max_steps=40)
    batch = jaxsim.Batch(env, 16, autoreset="off")

    def keep(state, ts):
        return state.positions, state.goals

    last, kept = jaxsim.rollout(key(), batch, "random", params, 40, keep)
    positions, goals = jax.device_get(kept)
    assert last.goals_reached.sum() > 100
    assert ((region(positions) == region(goals)) & (positions != goals).any(axis=-1)).all()
    # The third region has one goal cell, which is too few to go back and forth.
    assert np.unique(goals.reshape(-1, 2), axis=0).tolist() == np.argwhere(GOALS[:, :7]).tolist()


def test_a_generated_map_keeps_its_walls_and_is_drawn_again_until_all_fit():
    column = np.indices((6, 6))[1]
    options = {"size": 6, "num_agents": 4, "start_cells": column == 0, "goal_cells": column == 5}
    env, params = jaxsim.make("Pathfinding-v0", **options)
    draw = jax.jit(jax.vmap(env.draw, (0, None)))
    drawn = jax.device_get(draw(jax.random.split(key(), 50), params))
    assert (drawn.used.all(), drawn.walls.mean() > 0.2) == (True, True)
    for world in range(50):
        starts, goals = (cells[world][drawn.used[world]] for cells in (drawn.starts, drawn.goals))
        assert on((column == 0) & ~drawn.walls[world], starts).all()
        assert on((column == 5) & ~drawn.walls[world], goals).all()
        assert len(set(goals[:, 0])) == len(goals)


def test_goal_cells_outlast_a_checkpoint_and_new_walls():
    starts = np.array([(0, 0), (2, 5), (1, 8)])
    sequence = GoalSequence.create(jaxsim.Scenario.create(walls=WALLS, starts=starts), GOALS)
    follow = jax.jit(jax.vmap(GoalSequence.following, (None, 0, None, None)))

    def goals_of(sequence):
        goals = np.asarray(follow(sequence, jax.random.split(key(), 200), np.zeros(3, int), starts))
        return [set(map(tuple, goals[:, agent].tolist())) for agent in range(3)]

    expected = [{(1, 0), (1, 2), (2, 3)}, {(0, 5), (0, 6), (1, 5)}, {(0, 8), (2, 8)}]
    assert goals_of(sequence) == expected
    assert goals_of(sources_to_tables(tables_to_sources(sequence), sequence)) == expected
    opened = sequence.with_walls(np.zeros_like(WALLS), starts)
    assert goals_of(opened)[0] == set(map(tuple, np.argwhere(GOALS).tolist()))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"goal_cells": GOALS.T}, r"goal_cells must be bool \[H, W\] like the map, \(3, 9\)"),
        ({"start_cells": [(0, 0)]}, r"start_cells must be bool \[H, W\]"),
        ({"goal_cells": 2 * GOALS}, "only 0 and 1"),
        ({"goal_cells": GOALS & False}, "goal_cells marks no cell"),
        ({"goal_cells": WALLS}, "goal_cells, of which 0 can be walked to"),
        ({"num_agents": 8}, "cannot place 8 agents: only 7 of the start_cells"),
        (
            {"on_goal": "stay"},
            r"4 can start in the region of \(0, 0\), which has only 3 goal_cells",
        ),
    ],
)
def test_cells_that_cannot_serve(options, message):
    with pytest.raises(ValueError, match=message):
        make(**options)


def test_new_cells_are_checked_and_keep_the_types():
    _, params = make()
    changed = params.replace(goal_cells=(~WALLS).astype(int).tolist())
    assert jax.tree.map(jax.typeof, changed) == jax.tree.map(jax.typeof, params)
    with pytest.raises(ValueError, match="cannot place 7 agents"):
        params.replace(walls=WALLS | (PLAN == "S"))
    given = jaxsim.Scenario.create(walls=WALLS, starts=[(0, 0)], goals=[(0, 1)])
    with pytest.raises(ValueError, match="scenarios fix the starts"):
        params.replace(walls=None, scenarios=given)
