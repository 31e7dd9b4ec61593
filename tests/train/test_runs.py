"""Checkpoints, resuming, and the folder of a run."""

import json
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest
from jaxsim.envs.pathfinding import Pathfinding, PathfindingParams
from PIL import Image

import jaxsim
from jaxsim.formats import checkpoint
from jaxsim.train import load_policy, train
from jaxsim.train.ppo import PPO
from jaxsim.train.runner import training
from jaxsim.train.runner.folder import claim_folder
from jaxsim.train.runner.identity import run_config
from jaxsim.train.runner.table import table_from

from ..formats.test_versions import add_migration
from . import tiny
from .tiny import Killed

SHORT = tiny.TRAIN | {"updates": 3}


def train_saving_every_update(out, killed_after=None, **changes):
    def on_update(row):
        if row["update"] == killed_after:
            raise Killed

    table = table_from(SHORT | changes)
    training.run_training(*tiny.task(), table, out, save_seconds=0, on_update=on_update)


def test_a_run_that_is_stopped_again_and_again_ends_as_an_unbroken_one(tmp_path, monkeypatch):
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    train(*tiny.task(), whole, **SHORT)

    def stop_in(owner, name, after):
        original, calls = getattr(owner, name), iter(range(after))

        def stopping(*args, **kwargs):
            if next(calls, None) is None:
                raise Killed
            return original(*args, **kwargs)

        with monkeypatch.context() as patch:
            patch.setattr(owner, name, stopping)
            with pytest.raises(Killed):
                train_saving_every_update(broken)
        return len(checkpoint.checkpoints_in(broken)), len(tiny.metrics_of(broken))

    assert stop_in(checkpoint, "_checksum", after=0) == (0, 1)  # in the first checkpoint
    assert stop_in(checkpoint, "save_checkpoint", after=1) == (1, 2)  # between two
    with (broken / "metrics.jsonl").open("a") as file:
        file.write('{"update": 3, "agent_st')
    train_saving_every_update(broken)

    np.testing.assert_array_equal(tiny.weights_of(broken), tiny.weights_of(whole))
    assert tiny.metrics_of(broken) == tiny.metrics_of(whole)
    kept = {"checkpoint-000002", "checkpoint-000003", "config.json", "metrics.jsonl"}
    assert {path.name for path in broken.iterdir()} == kept | {"events.out.tfevents.jaxsim"}


def test_what_a_run_leaves(trained):
    assert [row["update"] for row in tiny.metrics_of(trained)] == list(range(1, 41))
    assert Image.open(trained / "curve.png").format == "PNG"
    description = json.loads((trained / "checkpoint-000040/checkpoint.json").read_text())
    assert description["config"] == json.loads((trained / "config.json").read_text())
    assert description["config"]["train"].items() >= tiny.TRAIN.items()
    assert description["config"]["env"].items() >= {"id": "Pathfinding-v0", "density": 0.3}.items()
    assert (description["version"], description["observation"]) == (
        checkpoint.VERSION,
        {"": [3, 3, 3]},
    )


@pytest.mark.parametrize(
    ("options", "settings", "message"),
    [
        ({}, {"seed": 1}, "whose seed is 0 and not 1"),
        ({}, {"updates": 39}, "has had 40 updates, more than the 39"),
        ({"goal_reward": 2}, {}, "whose goal_reward is 1.0 and not 2.0"),
    ],
)
def test_another_run_is_refused(run, options, settings, message):
    before = tiny.contents(run)
    with pytest.raises(ValueError, match=message):
        train(*tiny.task(**options), run, **tiny.TRAIN | settings)
    assert tiny.contents(run) == before


def test_maps_tell_runs_apart():
    table = table_from({})
    walls = [[[0, 0, 1], [0, 0, 0]], [[0, 0, 0], [0, 0, 1]], [[0, 0, 1], [0, 0, 0]]]
    configs = [run_config(None, *tiny.task(size=(2, 3), walls=w), table) for w in walls]
    assert configs[0] == configs[2] != configs[1]


def test_an_extended_run_follows_the_longer_schedule_and_resumes_exactly(
    run, tmp_path, monkeypatch
):
    broken, before = shutil.copytree(run, tmp_path / "broken"), tiny.metrics_of(run)
    rates, update = [], PPO.update
    monkeypatch.setattr(PPO, "update", lambda *args: rates.append(args[-1]) or update(*args))
    train(*tiny.task(), run, **tiny.TRAIN | {"updates": 43})
    assert rates == pytest.approx([3 / 43, 2 / 43, 1 / 43])
    assert tiny.metrics_of(run)[:40] == before
    assert json.loads((run / "config.json").read_text())["train"]["updates"] == 43

    with pytest.raises(Killed):
        train_saving_every_update(broken, killed_after=41, updates=43)
    stopped = tiny.contents(broken)
    for updates in (40, 44):
        with pytest.raises(ValueError, match="at update 41 of 43.*finish it with updates = 43"):
            train_saving_every_update(broken, updates=updates)
    assert tiny.contents(broken) == stopped
    train_saving_every_update(broken, updates=43)
    np.testing.assert_array_equal(tiny.weights_of(broken), tiny.weights_of(run))
    assert tiny.metrics_of(broken) == tiny.metrics_of(run)
    assert [path.name[-2:] for path in checkpoint.checkpoints_in(broken)] == ["40", "42", "43"]


def test_an_extension_that_saved_nothing_can_be_called_off(run):
    before = tiny.contents(run)

    def kill(row):
        raise Killed

    table = table_from(tiny.TRAIN | {"updates": 4000})
    with pytest.raises(Killed):
        training.run_training(*tiny.task(), table, run, on_update=kill)
    assert tiny.contents(run) != before
    train(*tiny.task(), run, **tiny.TRAIN)
    assert tiny.contents(run) == before


def test_a_run_from_before_some_options_existed_resumes(tmp_path, monkeypatch):
    def without_some_options(*args):
        config = run_config(*args)
        del config.tables["env"]["tie_break"], config.tables["env"]["goal_reward"]
        del config.tables["train"]["clip"]
        return config

    with monkeypatch.context() as patch:
        patch.setattr(training, "run_config", without_some_options)
        train(*tiny.task(), tmp_path, **SHORT | {"updates": 1})
    with pytest.raises(ValueError, match="whose clip is 0.2 and not 0.3"):
        train(*tiny.task(), tmp_path, **SHORT, clip=0.3)
    train(*tiny.task(), tmp_path, **SHORT)
    assert len(tiny.metrics_of(tmp_path)) == 3


def test_a_run_resumes_after_a_migration_renames_an_option(tmp_path, monkeypatch):
    def with_the_old_name(*args):
        config = run_config(*args)
        config.tables["train"]["rate"] = config.tables["train"].pop("learning_rate")
        return config

    def rename(contents):
        table = contents.description["config"]["train"]
        table["learning_rate"] = table.pop("rate")
        return contents

    with monkeypatch.context() as patch:
        patch.setattr(training, "run_config", with_the_old_name)
        train(*tiny.task(), tmp_path, **SHORT | {"updates": 1})
    add_migration(monkeypatch, checkpoint, rename)
    monkeypatch.setattr(checkpoint, "VERSION", checkpoint.VERSION + 1)
    train(*tiny.task(), tmp_path, **SHORT)
    assert len(tiny.metrics_of(tmp_path)) == 3
    assert "rate" not in json.loads((tmp_path / "config.json").read_text())["train"]


def test_new_options_of_a_task_count_as_their_defaults():
    class LaterParams(PathfindingParams):
        delay: float = 1 / 3
        corner: tuple = (1, 2)
        marked_cells: None = None

    class Later(Pathfinding):
        turns: tuple = ("left", "right")
        params_type = LaterParams

    def config(task, **values):
        env = task(size=4, num_agents=2)
        params = task.params_type(_env=env)
        defaults = {"delay": 1 / 3, "corner": (1, 2)} if task is Later else {}
        return run_config("Task-v0", env, params.replace(**defaults | values), table_from({}))

    old = config(Pathfinding)
    config(Later).require_same(Path("run"), old.tables)
    for name, value in {"delay": 0.5, "corner": (2, 1), "marked_cells": [True]}.items():
        with pytest.raises(ValueError, match=f"another run, whose {name} is"):
            config(Later, **{name: value}).require_same(Path("run"), old.tables)
    with pytest.raises(ValueError, match="has the option turns, which this jaxsim or task lacks"):
        old.require_same(Path("run"), config(Later).tables)


def test_a_finished_run_is_left_alone(run):
    before = tiny.contents(run)
    train(*tiny.task(), run, **tiny.TRAIN)
    assert tiny.contents(run) == before


@pytest.mark.parametrize(
    ("name", "message"), [("metrics.jsonl", "other files"), ("config.json", "not the config")]
)
def test_a_folder_of_other_files_is_refused(tmp_path, name, message):
    (tmp_path / name).write_text("[]")
    with pytest.raises(ValueError, match=message):
        train(*tiny.task(), tmp_path, **SHORT)
    with pytest.raises(ValueError, match="cannot be a run's folder"):
        train(*tiny.task(), tmp_path / name, **SHORT)
    assert tiny.contents(tmp_path) == {tmp_path / name: b"[]"}


def test_a_folder_in_use_is_refused(tmp_path):
    with (
        claim_folder(tmp_path, {"env": {}, "train": {}}),
        pytest.raises(ValueError, match="another process"),
    ):
        train(*tiny.task(), tmp_path, **SHORT)


def flip_a_bit(path):
    data = bytearray(path.read_bytes() or b"0")
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("damage", [Path.unlink, flip_a_bit])
def test_damage_to_any_file_is_reported(run, damage):
    files = tiny.contents(run / "checkpoint-000040")
    assert len(files) > 10
    for path, data in files.items():
        damage(path)
        with pytest.raises(ValueError, match="checkpoint-000040: the checkpoint is damaged"):
            load_policy(run)
        path.write_bytes(data)


def test_a_damaged_checkpoint_names_the_one_before(run):
    newer = shutil.copytree(run / "checkpoint-000040", run / "checkpoint-1000000")
    (newer / "checksums.json").write_text("")
    with pytest.raises(ValueError, match="Move it away to go on from checkpoint-000040"):
        train(*tiny.task(), run, **tiny.TRAIN)


def test_a_later_version_and_other_paths_are_refused(run):
    (run / "checkpoint-000040/checkpoint.json").write_text('{"version": 99}')
    for path, message in [
        (run, f"version 99, and this jaxsim reads versions 1 to {checkpoint.VERSION}; upgrade"),
        (run.parent, "is no checkpoint"),
        (run / "curve.png", "cannot be read as a checkpoint"),
    ]:
        with pytest.raises(ValueError, match=message):
            load_policy(path)


def test_arrays_of_other_shapes_are_refused(trained):
    with pytest.raises(ValueError, match=r"lacks scale as float32 \[5\]"):
        checkpoint.open_checkpoint(trained).read("policy", {"scale": np.zeros(5, np.float32)})


def test_a_loss_that_is_not_finite_is_never_saved(tmp_path):
    with pytest.raises(ValueError, match="not finite at update 1"):
        train(*tiny.task(goal_reward=1e38), tmp_path, **SHORT)
    assert checkpoint.checkpoints_in(tmp_path) == []


def test_a_policy_trained_with_2_agents_runs_with_1000(trained):
    starts, goals = np.random.default_rng(0).integers(64, size=(2, 1000, 2))
    crowd = jaxsim.Scenario.create(size=64, starts=starts, goals=goals)
    options = {"size": 64, "num_agents": 1000, "max_steps": 160, "collisions": "none"}
    env, params = tiny.task(scenarios=crowd, **options)
    batch = jaxsim.Batch(env, 1, autoreset="off")
    state, outcomes = jaxsim.rollout(
        jax.random.key(0), batch, load_policy(trained), params, 160, lambda state, ts: ts.outcome
    )
    assert state.terminated.mean() > 0.9
    assert jaxsim.Outcome.BOUNDARY not in np.asarray(outcomes)


def test_a_task_with_other_actions_is_refused(trained):
    env, params = jaxsim.make("Landmarks-v0", size=4, num_agents=2, view_radius=1)
    key = jax.random.key(0)
    state, ts = jax.eval_shape(env.reset, key, params)
    with pytest.raises(
        ValueError, match="trained on Pathfinding-v0, with 5 actions; this task has 9"
    ):
        load_policy(trained).act(key, (), state, ts, params)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"world": 2}, "Did you mean 'worlds'"),
        ({"discount": 2}, "discount cannot be 2"),
        ({"critic": "global"}, "critic cannot be 'global'"),
        ({"algorithm": "mappo"}, "unknown algorithm 'mappo'"),
        ({"algorithm": "json:JSONDecoder"}, "must be a subclass of"),
        ({"algorithm": "imitation"}, "needs an expert"),
        ({"algorithm": "imitation", "expert": "pibd"}, "Did you mean 'pibt'"),
        ({"expert": "pibt"}, "unknown key of .train. 'expert'"),
        ({"network": "cnn"}, "unknown network 'cnn'"),
        ({"network": "flax.linen:Dense"}, "its fields need defaults"),
        ({"network": len}, "must be a flax linen module"),
        ({"memory": 2**30}, "memory = 1073741824 would need"),
        ({"seeds": []}, "at least one of seeds"),
        ({"seeds": [1], "seed": 1}, "either seed"),
        ({"seeds": [1, 1]}, "seeds must differ"),
    ],
)
def test_bad_settings(tmp_path, settings, message):
    with pytest.raises(ValueError, match=message):
        train(*tiny.task(), tmp_path, **settings)
    assert tiny.contents(tmp_path) == {}


def test_a_policy_whose_agents_vanished_waits_on_its_goal(trained):
    scenario = jaxsim.Scenario.create(size=4, starts=[(0, 0), (3, 3)], goals=[(0, 0), (3, 2)])
    env, params = tiny.task(on_goal="stay", scenarios=scenario)
    policy, keys = load_policy(trained), jax.random.split(jax.random.key(0), 32)
    state, ts = env.reset(keys[0], params)
    actions = jax.jit(jax.vmap(lambda key: policy.act(key, (), state, ts, params)[1]))(keys)
    assert not actions[:, 0].any()
    assert (actions[:, 1] == 3).mean() > 0.5
    (row,) = jaxsim.evaluate((env, params), policy, episodes=1)
    assert row["notes"].startswith("a rule makes its agents wait on their goals")
