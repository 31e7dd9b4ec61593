"""Foraging and Tag through the commands, none of which knows them."""

import json
from pathlib import Path

import pytest
from PIL import Image

from jaxsim.formats.config import load_config
from jaxsim.train.runner.table import table_from
from jaxsim.train.runner.training import make_algorithm
from jaxsim.trials.env_from_config import make_env

ROOT = Path(__file__).parents[2]
TINY = """
version = 1
env = {{ id = "{}", size = 3, num_agents = 2, layout = "empty", view_radius = 1, max_steps = 4 }}
train = {{ worlds = 1, rollout_steps = 8, updates = 1, hidden = [] }}
eval = {{ episodes = 1 }}
"""


@pytest.mark.parametrize(("id", "metric"), [("Foraging-v0", "loaded"), ("Tag-v0", "tagged")])
def test_train_eval_run_and_view(command, id, metric):
    pytest.importorskip("optax")
    Path("job.toml").write_text(TINY.format(id))
    policy = "runs/tag"

    def report(*args):
        status, out, err = command(*args, "--json")
        assert status == 0, err
        return json.loads(out)

    assert metric in report("train", "job.toml", "--out", "runs/tag")["metrics"]
    assert metric in report("eval", "job.toml", "--policy", policy)["results"][0]["metrics"]
    run = report("run", "job.toml", "--policy", policy, "--worlds", 1, "--record", "one.rec")
    assert metric in run["metrics"]
    assert command("view", "one.rec", "--out", "one.png")[0] == 0
    assert len(Image.open("one.png").convert("RGB").getcolors(2**16)) > 3
    status, out, err = command("eval", "job.toml", "--cross", "--policy", policy, "random")
    if id == "Tag-v0":
        assert (status, out.count("random"), "chaser_policy" in out) == (0, 4, True)
    else:
        assert "cross-play needs teams, and Foraging has none" in err


@pytest.mark.parametrize("name", ["foraging", "tag"])
def test_the_shipped_config_is_valid(name):
    config = load_config(ROOT / "configs" / f"{name}.toml")
    id, env, _ = make_env(config)
    assert id == f"{name.title()}-v0"
    assert make_algorithm(env, table_from(config.tables.get("train", {}))).devices
