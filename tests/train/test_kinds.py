"""Every option of PPO in one run, since compiling is what takes the time, and several seeds."""

import shutil
import struct
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from PIL import Image
from tensorboardX.proto.event_pb2 import Event

import jaxsim
from jaxsim.formats.checkpoint import open_checkpoint
from jaxsim.train import load_policy, networks, plot_curves, train
from jaxsim.train.algorithm import Learner
from jaxsim.train.curve import curves_of, over_seeds, read_group
from jaxsim.train.ppo import PPO, Settings, Worlds
from jaxsim.train.runner import training
from jaxsim.train.runner.table import table_from

from . import tiny

ALL = {
    "critic": "central",
    "team_reward": True,
    "network": "conv",
    "memory": 4,
    "agent_index": True,
    "normalize": True,
    "hidden": [8],
    "worlds": 8,
    "rollout_steps": 6,
    "epochs": 1,
    "learning_rate": 0.03,
    "updates": 3,
    "eval_every": 2,
}


@pytest.fixture(scope="module")
def seeds(tmp_path_factory):
    """The folder of seeds 0 and 1, and the rows that the callback was given."""
    out, rows = tmp_path_factory.mktemp("seeds"), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("jaxsim.train.runner.run.draw_curve", lambda rows, path: None)
        policies = train(*tiny.task(), out, on_update=rows.append, seeds=range(2), **ALL)
    assert len(policies) == 2
    return out, rows


def test_seeds_take_turns_and_each_is_a_run_that_resumes_exactly_on_its_own(seeds, tmp_path):
    out, rows = seeds
    assert [(row["update"], row["seed"]) for row in rows] == [(1 + i // 2, i % 2) for i in range(6)]
    table, kill = table_from(ALL | {"seed": 1}), tiny.killed_at(1, seed=1)
    with pytest.raises(tiny.Killed):
        training.run_training(*tiny.task(), table, tmp_path, save_seconds=0, on_update=kill)
    train(*tiny.task(), tmp_path, seed=1, **ALL)
    np.testing.assert_array_equal(tiny.weights_of(tmp_path), tiny.weights_of(out / "seed-1"))
    assert tiny.metrics_of(tmp_path) == tiny.metrics_of(out / "seed-1")
    assert tiny.metrics_of(tmp_path) != tiny.metrics_of(out / "seed-0")


def test_a_folder_of_seeds_is_no_single_run(seeds, trained):
    before = tiny.contents(seeds[0]), tiny.contents(trained)
    with pytest.raises(ValueError, match="several seeds; name one, such as .*seed-0"):
        load_policy(seeds[0])
    with pytest.raises(ValueError, match="holds other files"):
        train(*tiny.task(), seeds[0], **ALL)
    with pytest.raises(ValueError, match="other files than the runs of several seeds"):
        train(*tiny.task(), trained, seeds=[0], **ALL)
    with pytest.raises(ValueError, match="more than the 2"):
        train(*tiny.task(), seeds[0], seeds=[5, 0], **ALL | {"updates": 2})
    assert (tiny.contents(seeds[0]), tiny.contents(trained)) == before


def test_learning_replays_the_memory_that_play_had(seeds):
    """With one gradient step an update, any difference between the two would be a divergence."""
    assert max(abs(row["kl"]) for row in seeds[1]) < 1e-6
    assert sum(row["episodes"] for row in seeds[1]) > 16


def test_an_evaluation_is_that_of_the_saved_policy(seeds):
    rows = tiny.metrics_of(seeds[0] / "seed-1")
    assert ["eval" in row for row in rows] == [False, True, True]
    (result,) = jaxsim.evaluate(tiny.task(), [seeds[0] / "seed-1"], episodes=8, seed=1)
    assert rows[-1]["eval"] == pytest.approx({name: result[name] for name in rows[-1]["eval"]})


def test_a_loaded_policy_scores_as_the_trainer_does(seeds):
    env, params = tiny.task()
    ppo = training.make_algorithm(env, table_from(ALL))
    template = PPO.start.eval_shape(ppo, jax.random.key(0), params)[0].weights
    (learner,) = open_checkpoint(seeds[0] / "seed-0").read("training", (Learner(template, None),))
    policy, key = load_policy(seeds[0] / "seed-0"), jax.random.key(0)

    @jax.jit
    def both(obs, memory):
        active, mask = jnp.ones(2, bool), jnp.ones((2, 5), bool).at[0, 1].set(False)
        ts = jaxsim.TimeStep(obs, None, None, None, None, active, mask, None, {})
        carry, scores = policy.score(key, memory, None, ts, params)
        seen = ppo.seen_in(obs, active, None)
        new, log_probs, _ = ppo.recall(learner.weights, {"actor": memory}, seen, active, mask)
        return (carry, scores), (new["actor"], log_probs + jax.random.gumbel(key, (2, 5)))

    rng = np.random.default_rng(0)
    for ours, theirs in zip(
        *both(rng.integers(2, size=(2, 3, 3, 3)), rng.random((2, 4))), strict=True
    ):
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-6)
    assert learner.weights["moments"]["count"] == 3
    env, params = tiny.task(num_agents=3)
    with pytest.raises(ValueError, match="with agent_index on 2 agents; this task has 3"):
        policy.act(key, None, *jax.eval_shape(env.reset, key, params), params)


def test_memory_carries_over_steps_and_ends_with_its_episode():
    network = networks.actor((), 2, memory=3)

    @jax.jit
    def outputs(x):
        weights, active = network.init(jax.random.key(0), x), jnp.array([[1], [1], [0], [1]], bool)
        return network.run(weights, x, jnp.zeros((1, 3)), active)[1]

    x = np.ones((4, 1, 1), np.float32)
    changed = outputs(x) != outputs(x * np.float32([-1, 1, 1, 1])[:, None, None])
    assert changed.any(axis=(1, 2)).tolist() == [True, True, True, False]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [({}, [1, 3, 0]), ({"team_reward": True}, [4, 4, 0]), ({"normalize": True}, [0.05, 0.15, 0])],
)
def test_learned_rewards(settings, expected):
    """With the past's 5 / 0.99 samples, the mean square is (1 + 9 + 18) / (2 + 5)."""
    ppo = PPO(tiny.task()[0], Settings(**settings), ())
    worlds = Worlds(*[None] * 5, reward_sums=np.array([[18, 5]]) / 0.99)
    reward, active = np.array([[[1.0, 3, 0]]]), np.array([[[True, True, False]]])
    learned = jax.vmap(lambda _: ppo.learned_reward(worlds, reward, active)[1], axis_name="devices")
    np.testing.assert_allclose(jax.jit(learned)(np.zeros(1)).ravel(), expected, rtol=1e-6)


def test_tensorboard_has_each_update_once(seeds):
    data, events = (seeds[0] / "seed-0/events.out.tfevents.jaxsim").read_bytes(), []
    while data:
        (length,) = struct.unpack("<Q", data[:8])
        events.append(Event.FromString(data[12 : 12 + length]))
        data = data[16 + length :]
    rows = tiny.metrics_of(seeds[0] / "seed-0")
    assert [event.step for event in events[1:]] == [row["agent_steps"] for row in rows]
    last = {value.tag: value.simple_value for value in events[-1].summary.value}
    assert last["entropy"] == pytest.approx(rows[-1]["entropy"])
    assert last["eval/arrived"] == pytest.approx(rows[-1]["eval"]["arrived"])


def test_curves_have_students_interval_where_all_seeds_have_been():
    curves = [{"x": ([10, 30], [1, 3])}, {"x": ([0, 40], [2, 6])}]
    steps, means = zip(*over_seeds(curves, "x"), strict=True)
    assert (steps, [each.mean for each in means]) == ((10, 30), [2, 4])
    assert [each.high - each.mean for each in means] == pytest.approx([12.706] * 2, abs=1e-3)


def test_the_losses_have_curves_too(run):
    (rows,) = read_group(run)
    curves = curves_of(rows)
    assert curves["entropy"] == tuple([row[k] for row in rows] for k in ("agent_steps", "entropy"))
    assert not {"update", "seconds", "eval"} & set(curves)


def test_curves_are_drawn_from_folders(seeds, run, tmp_path):
    plot_curves({"$all": seeds[0], "plain": run}, tmp_path / "curves.png", ["eval/return"])
    assert Image.open(tmp_path / "curves.png").size == (500, 340)
    assert (seeds[0] / "curve.png").exists()
    with pytest.raises(ValueError, match="Did you mean 'team_return'"):
        plot_curves({"": run}, tmp_path / "curves.png", ["teamreturn"])
    (run / "metrics.jsonl").write_text('{"update": 1}')
    with pytest.raises(ValueError, match="line 1: this is no row of metrics"):
        plot_curves({"": run}, tmp_path / "curves.png")


def test_a_warm_start_takes_both_networks_and_needs_its_source_only_once(trained, tmp_path):
    source, out = shutil.copytree(trained, tmp_path / "source"), tmp_path / "warm"
    settings = tiny.TRAIN | {"updates": 1, "init": source, "seed": 1}
    with pytest.raises(ValueError, match=r"its hidden is \(16,\), and the run's is \(8,\)"):
        train(*tiny.task(), out, **settings | {"hidden": [8]})
    assert not out.exists()
    train(*tiny.task(), out, **settings)
    shutil.rmtree(source)
    train(*tiny.task(), out, **settings | {"updates": 2})
    cold, warm = tiny.metrics_of(trained)[0], tiny.metrics_of(out)[0]
    assert warm["return"] > 0.9
    assert warm["value_loss"] < cold["value_loss"]  # a new critic would miss these returns by far


def test_a_stored_run_with_every_option_is_extended(seeds, tmp_path):
    """`seeds` has compiled its update."""
    out = shutil.copytree(Path(__file__).parents[1] / "stored/v2/recurrent", tmp_path / "run")
    train(*tiny.task(), out, **ALL | {"updates": 4, "eval_every": 0})
    assert ["eval" in row for row in tiny.metrics_of(out)] == [False, True, True, False]
