"""A checkpoint holds the sources of derived tables, and gives back tables that behave the same."""

import functools
from pathlib import Path

import jax
import numpy as np
import orbax.checkpoint as ocp
import pytest
from flax import struct

import jaxsim
from jaxsim import grid
from jaxsim.formats import table_sources
from jaxsim.formats.checkpoint import Description, open_checkpoint, save_checkpoint
from jaxsim.formats.checkpoint_v1 import source_arrays
from jaxsim.formats.table_sources import sources_to_tables, tables_to_sources
from jaxsim.train.ppo import PPO, Settings

from ..helpers import assert_same
from ..stored import test_tables as stored

STORED = Path(stored.__file__).parent / "v1"
KNIGHT = [(1, 2), (-2, 1), (2, -1)]


def template_of(env, params):
    ppo = PPO(env, Settings(**stored.SETTINGS), (jax.devices()[0],))
    return PPO.start.eval_shape(ppo, jax.random.key(0), params)


def save(run, tree):
    save_checkpoint(run, Description(1, 2, {}, {}, 5), {"training": tree}, b"")


@pytest.mark.parametrize("name", stored.TASKS)
def test_no_private_array_is_saved_and_the_worlds_play_on_the_same(name, tmp_path):
    env, params = stored.TASKS[name]()
    save(tmp_path, open_checkpoint(STORED / name).read("training", template_of(env, params)))
    names = ocp.PyTreeCheckpointer().restore(tmp_path / "checkpoint-000002/training")
    assert "1.state.terrain.obstacles" in names
    assert not [name for name in names if "._" in name]
    assert stored.digest_of_play(tmp_path, env, params) == stored.DIGESTS[name]


@pytest.mark.parametrize("name", stored.TASKS)
def test_stored_checkpoints_of_version_2_play_on_the_same(name):
    run = STORED.with_name("v2") / name
    assert stored.digest_of_play(run, *stored.TASKS[name]()) == stored.DIGESTS[name]


def test_tables_of_a_tasks_own_come_back(tmp_path):
    """They have their own planes, shapes and moves, and any number of leading axes."""
    planes = np.random.default_rng(0).random((2, 3, 7, 19)) < 0.4

    def tables(plane):
        return {
            "doors": grid.Terrain.create(plane, KNIGHT),
            "fog": grid.WindowTable.create(plane.T, 4, outside=True),
            "underfoot": grid.WindowTable.create(plane, 0),
        }

    own = jax.jit(jax.vmap(jax.vmap(tables)))(planes)
    save(tmp_path, own)
    assert_same(open_checkpoint(tmp_path).read("training", own), own)


def test_a_table_may_gain_leaves_and_static_fields(tmp_path, monkeypatch):
    class Later(grid.Directions):
        _plane: jax.Array = struct.field(default=None, kw_only=True)
        _option: int = struct.field(pytree_node=False, default=0, kw_only=True)

        @classmethod
        def create(cls, walls, goals, option=0):
            return super().create(walls, goals).replace(_plane=walls, _option=option)

    walls, goals = stored.walls("." * 30, "#" * 29 + "."), np.int32([(1, 29)])
    save(tmp_path, {"own": jax.jit(grid.Directions.create)(walls, goals)})
    monkeypatch.setattr(table_sources, "Directions", Later)
    monkeypatch.setitem(table_sources._SOURCES, Later, table_sources.DirectionsSource)
    later = {"own": jax.jit(functools.partial(Later.create, option=7))(walls, goals)}
    loaded = open_checkpoint(tmp_path).read("training", later)
    assert loaded["own"]._option == 7
    assert_same(loaded, later)

    with pytest.raises(ValueError, match="checkpoint-000002: its Later cannot be rebuilt"):
        open_checkpoint(tmp_path).read("training", {"own": later["own"].replace(_plane=goals)})


def test_goals_that_are_drawn_come_back():
    rooms = stored.walls("..#.#..", "..###.#", "###.#..")
    scenario = jaxsim.Scenario.create(walls=rooms, starts=[(2, 6), (0, 3), (0, 5)])
    goals = jax.jit(jaxsim.scenarios.GoalSequence.create)(scenario)

    @jax.jit
    def draws(goals):
        following = functools.partial(goals.following, num_reached=0, positions=scenario.starts)
        return jax.vmap(following)(jax.random.split(jax.random.key(0), 32))

    assert_same(draws(sources_to_tables(tables_to_sources(goals), goals)), draws(goals))


def test_a_version_1_terrain_needs_no_wait():
    like = jax.eval_shape(
        lambda: tables_to_sources(grid.Terrain.create(np.zeros((1, 4), bool), [(0, 1), (0, -1)]))
    )
    # Cell 1 is an obstacle: it stops move 0 from cell 0, and move 1 from cell 2.
    old = {"own.size": np.int32([1, 4]), "own._open": np.uint8([[0b10, 0b11, 0b01, 0b11]])}
    assert source_arrays(old, "own", like)["own.obstacles"].tolist() == [[0, 1, 0, 0]]


def test_a_version_1_table_that_no_longer_fits_is_named():
    learner, worlds = template_of(*stored.landmarks())
    wider = jax.vmap(functools.partial(grid.WindowTable.create, radius=3))
    state = worlds.state.replace(wall_table=jax.eval_shape(wider, worlds.state.walls))
    with pytest.raises(ValueError, match="lacks 1.state.wall_table.plane as bool"):
        open_checkpoint(STORED / "landmarks").read(
            "training", (learner, worlds._replace(state=state))
        )
