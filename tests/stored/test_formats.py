"""Files that an earlier jaxsim wrote still open. They are never edited or written again."""

import json
import shutil
from pathlib import Path

import pytest

import jaxsim
from jaxsim.render import Recording, to_text
from jaxsim.train import train

from ..cli.conftest import command  # noqa: F401


@pytest.fixture
def report(command):  # noqa: F811
    shutil.copytree(Path(__file__).parent / "v1", ".", dirs_exist_ok=True)

    def report(*args):
        status, out, err = command(*args, "--json")
        assert status == 0, err
        return json.loads(out)

    return report


def test_a_recording(report):
    recording = Recording.load("yard.rec")
    assert len(recording) == 8
    assert to_text(recording[0]) == "A . . B\n. # . .\nb . . a"
    assert not recording[7].present.any()


def test_a_plan(report):
    checked = report("validate", "plan.txt", "--map", "yard.map", "--scen", "yard.scen")
    assert (checked["sum_of_costs"], checked["makespan"]) == (10, 5)


def test_a_config(report):
    ran = report("run", "job.toml", "--map", "yard.map", "--scen", "yard.scen")
    assert (ran["policy"], ran["seed"], ran["worlds"], ran["agents"]) == ("pibt", 1, 1, 2)


def test_a_sweep_keeps_its_rows_and_adds_only_the_plans_for_agents_that_vanish(report):
    before = Path("sweep.csv").read_text().splitlines()[1:]
    swept = report("sweep", "job.toml", "--out", "sweep.csv")
    assert swept == {"rows": 4, "new": 2, "statuses": {"solved": 4}}
    after = Path("sweep.csv").read_text("utf-8-sig").splitlines()[1:]
    assert [new[: len(old)] for old, new in zip(before, after, strict=False)] == before
    assert ["on_goal=vanish" in row for row in after[len(before) :]] == [True, True]


def test_a_checkpoint_plays(report):
    (result,) = report("eval", "train.toml", "--policy", "run")["results"]
    assert result["metrics"]["arrived"]["mean"] > 0.9


def test_a_run_resumes(report):
    before = Path("run/checkpoint-000039/metrics.jsonl").read_text().splitlines()
    assert report("train", "train.toml", "--out", "run")["metrics"]["arrived"] > 0.9
    assert Path("run/metrics.jsonl").read_text().splitlines()[:-1] == before


def test_a_suite(report):
    (result,) = report("eval", "job.toml")["results"]
    assert (result["case"], result["policy"], result["episodes"]) == ("yard", "run", 8)


DELIVERY = {"size": 4, "layout": "empty", "num_agents": 2, "observation": "vector", "max_steps": 40}
SETTINGS = {"worlds": 2, "rollout_steps": 16, "hidden": [4]}


@pytest.mark.parametrize("version", ["v2", "v3"])
def test_a_run_of_delivery_plays_and_is_extended_from_within_its_episodes(version, tmp_path):
    """Version 2 has its sums of steps as floats. Both left QMIX's other keys to their defaults."""
    run = shutil.copytree(Path(__file__).parent / version / "delivery", tmp_path / "run")
    before = (run / "metrics.jsonl").read_text().splitlines()
    task = jaxsim.make("Delivery-v0", **DELIVERY)
    assert jaxsim.evaluate(task, run, episodes=2)[0]["steps"] == 40
    for updates in 3, 4:
        train(*task, run, algorithm="qmix", mixer="sum", updates=updates, eval_every=0, **SETTINGS)
    *kept, ended, _ = (run / "metrics.jsonl").read_text().splitlines()
    assert kept == before
    # Of a pool of 3, at least one order always waits. Without the stored 32 steps, under 0.6 would.
    assert 1 <= json.loads(ended)["metrics"]["backlog"] <= 3
