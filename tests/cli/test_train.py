import json
import subprocess
import sys
from pathlib import Path

import pytest

from jaxsim import registry
from jaxsim.experiments.training import TrainJob
from jaxsim.train import ppo

from ..train import tiny

CONFIGS = Path(__file__).parents[2] / "configs"
OWN_TASK = """
import jax.numpy as jnp, jaxsim, numpy as np
from gymnasium import spaces

class Onward(jaxsim.Env):
    def observe(self, state, params):
        return {"where": state.positions, "parts": {"on": state.present[:, None]}}

    @property
    def observation_space(self):
        parts = spaces.Dict({"on": spaces.Box(0, 1, (1,), bool)})
        return spaces.Dict({"where": spaces.Box(0, 3, (2,), np.int32), "parts": parts})

    def reward(self, before, actions, after, params):
        return after.positions[:, 1] == 3

jaxsim.register("Onward-v0", Onward)
"""
OWN_NETWORK = """
from flax import linen

class Tiny(linen.Module):
    @linen.compact
    def __call__(self, obs):
        assert obs.shape[1:] == (3, 3, 3)
        return linen.tanh(linen.Dense(2)(obs))
"""
LANDMARKS = {"id": "Landmarks-v0", "size": 4, "num_agents": 2, "observation": "vector"}


def write(env=None, **train):
    Path("job.toml").write_text(tiny.toml(env=tiny.ENV | (env or {}), train=tiny.TRAIN | train))
    return "job.toml"


def test_a_run_reports_and_flags_override_its_config(command):
    args = "train", write(), "--out", "runs/a", "--updates", 3, "--seed", 7
    status, out, err = command(*args, "--json")
    report, last = json.loads(out), tiny.metrics_of(Path("runs/a"))[-1]
    assert (status, err) == (0, "")
    assert (report["updates"], report["seed"], report["devices"]) == (3, 7, 4)
    assert report["agent_steps"] == last["agent_steps"]
    assert report["metrics"] == pytest.approx(last["metrics"] | {"return": last["return"]})

    status, out, err = command(*args)
    assert (status, err) == (0, "The run in runs/a is finished.\n")
    assert f"{last['agent_steps']:,} agent-steps" in out
    status, _, err = command(*args[:-2])
    assert status == 2
    assert "another run, whose seed is 7" in err

    status, out, err = command(*args, "--updates", 4, "--json")
    assert (status, err) == (0, "The run in runs/a resumes after update 3.\n")
    assert json.loads(out)["agent_steps"] > report["agent_steps"]


def test_a_checkpoint_names_its_task(command):
    Path("job.toml").write_text(tiny.toml(env=LANDMARKS, train=tiny.TRAIN | {"updates": 1}))
    assert command("train", "job.toml", "--out", "run")[0] == 0
    args = "run", "--policy", "run", "--worlds", 1, "--steps", 1
    assert json.loads(command(*args, "--json")[1])["env"] == "Landmarks-v0"
    status, _, err = command(*args, "--env", "Tag-v0")
    assert status == 2
    assert "Tag-v0 cannot show what the checkpoint was trained on" in err


def test_a_users_task_with_a_dict_of_observations_trains_and_is_evaluated(command, monkeypatch):
    monkeypatch.setattr(registry, "_tasks", dict(registry._tasks))
    monkeypatch.setattr(registry.gymnasium, "register", lambda *args, **kwargs: None)
    Path("onward.py").write_text(OWN_TASK)
    Path("hall.map").write_text("type octile\nheight 1\nwidth 4\nmap\n....\n")
    Path("hall.scen").write_text("version 1\n0 hall.map 4 1 0 0 3 0 3\n")
    env = {"id": "onward:Onward-v0", "map": "hall.map", "scen": "hall.scen", "view_radius": 0}
    env |= {"collisions": "none", "max_steps": 8}
    train = tiny.TRAIN | {"worlds": 7, "hidden": [], "learning_rate": 0.1}
    Path("job.toml").write_text(tiny.toml(env=env, train=train, eval={"episodes": 7}))
    assert command("train", "job.toml", "--out", "run")[0] == 0
    _, out, _ = command("eval", "job.toml", "--policy", "run", "--json")
    assert json.loads(out)["results"][0]["metrics"]["return"]["mean"] > 5  # of at most 6


def test_a_changed_copy_of_ppo_trains_a_users_network_which_a_config_must_name(command):
    source = Path(ppo.__file__).read_text()
    for old, new in {
        "    team_reward: bool = False\n": "    team_reward: bool = False\n    bonus: float = 0\n",
        "        return worlds, reward\n": "        return worlds, reward + self.settings.bonus\n",
        '"entropy", "kl")': '"entropy", "drift")',
    }.items():
        assert source.count(old) == 1
        source = source.replace(old, new)
    Path("mine.py").write_text(source + OWN_NETWORK)
    config = write(algorithm="mine:PPO", network="mine:Tiny", bonus=100, updates=1, seeds=[3, 4])

    report = json.loads(command("train", config, "--out", "run", "--json")[1])
    assert [run["out"] for run in report["runs"]] == ["run/seed-3", "run/seed-4"]
    returns = [run["metrics"]["return"] for run in report["runs"]]
    assert report["metrics"]["return"] == pytest.approx(sum(returns) / 2)
    (row,) = tiny.metrics_of(Path("run/seed-3"))
    assert "drift" in row
    assert row["value_loss"] > 100**2
    assert (
        "whose bonus is 100"
        in command(
            "train",
            write(algorithm="mine:PPO", network="mine:Tiny", updates=1, bonus=1, seeds=[3]),
            "--out",
            "run",
        )[2]
    )

    del sys.modules["mine"]
    status, _, err = command("run", "--policy", "run/seed-3")
    assert (status, "mine" in sys.modules) == (2, False)
    assert "trained with the network mine:Tiny, and a checkpoint imports no code" in err
    assert command("run", config, "--policy", "run/seed-3", "--worlds", 1)[0] == 0
    assert command("eval", config, "--policy", "run", "--episodes", 1)[0] == 0


@pytest.mark.parametrize(
    ("env", "train", "message"),
    [
        ({}, {"learning_rat": 1}, "line 16: unknown key of [train] 'learning_rat'. Did you mean"),
        ({}, {"worlds": 0}, "line 10: worlds cannot be 0"),
        ({}, {"hidden": [16, 1.5]}, "line 14: hidden cannot be"),
        ({}, {"worlds": 2**30, "rollout_steps": 2**30}, "samples would need at least"),
        ({}, {"hidden": [2**30, 2**30]}, "job.toml: hidden = [1073741824, 1073741824] would need"),
        ({}, {"algorithm": "imitation", "expert": "x/y"}, "line 17: there is no checkpoint"),
        ({}, {"init": "nowhere"}, "nowhere: cannot be read as a checkpoint"),
        ({"observation": "vector"}, {"network": "conv"}, "needs observations of shape [C, H, W]"),
        ({"observation": "none"}, {}, "line 9: these agents observe nothing"),
        ({"id": "nowhere:Task-v0"}, {}, "line 9: cannot load the module of nowhere:Task-v0"),
        ({"id": "json:Task-v0"}, {}, "line 9: unknown env id 'Task-v0'"),
    ],
)
def test_bad_input_creates_nothing(command, env, train, message):
    status, out, err = command("train", write(env, **train), "--out", "run")
    assert (status, out, Path("run").exists()) == (2, "", False)
    assert message in err


@pytest.mark.parametrize("args", [("train", "--out", "run"), ("eval", "--policy", ".")])
def test_a_missing_extra_gets_its_install_command(command, monkeypatch, args):
    monkeypatch.setitem(sys.modules, "optax", None)
    status, _, err = command(args[0], write(), *args[1:])
    assert status == 2
    assert 'pip install ".[train]"' in err


def test_the_commands_load_without_the_extra():
    program = """
import sys, jaxsim.cli, jaxsim.train
assert not {"optax", "orbax.checkpoint", "matplotlib"} & set(sys.modules)
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("path", sorted(CONFIGS.glob("train-*.toml")), ids=lambda path: path.stem)
def test_the_shipped_configs_are_valid(path, monkeypatch):
    monkeypatch.delitem(sys.modules, "examples.harvest", raising=False)  # so that it registers
    assert TrainJob.create(path).devices
