import csv
import importlib
import json
import shutil
from pathlib import Path

import pytest

from jaxsim.experiments.evaluation_cases import EvalTable, read_cases
from jaxsim.formats.config import load_config

from ..train import tiny
from ..train.conftest import trained  # noqa: F401

CONFIGS = Path(__file__).parents[2] / "configs"
POLICIES = """
import jaxsim, numpy as np

seen = []

@jaxsim.host_policy
def first(obs):
    seen.append(obs.tobytes())
    return np.full(len(obs), 4)

second = first

def unwrapped(key, obs):
    return np.asarray(obs)[:, 0, 0, 0]
"""


@pytest.fixture(autouse=True)
def files(command, monkeypatch):
    Path("hall.map").write_text("type octile\nheight 1\nwidth 5\nmap\n.....\n")
    for length in (2, 4):
        Path(f"{length}.scen").write_text(f"version 1\n0 hall.map 5 1 0 0 {length} 0 {length}\n")
    Path("evaluated.py").write_text(POLICIES)
    monkeypatch.syspath_prepend(Path.cwd())


def write(env=tiny.ENV, cases=(), path="suite.toml", **table):
    tables = {f"eval.cases.{name}": case for name, case in dict(cases).items()}
    Path(path).write_text(tiny.toml(env=env, eval={"episodes": 21} | table, **tables))
    return path


def results(command, *args):
    status, out, err = command("eval", *args, "--json")
    assert (status, err) == (0, "")
    return json.loads(out)["results"]


def test_the_table_the_json_and_the_csv_agree(command, trained):  # noqa: F811
    shutil.copytree(trained, "=run")
    config = write(cases={"short": {"max_steps": 1}, "long": {}}, metrics=["arrived"])
    args = config, "--policy", "evaluated:first", "=run"
    rows = results(command, *args, "--out", "out.csv")
    assert [(row["case"], row["policy"], row["episodes"]) for row in rows] == [
        (case, policy, 21) for case in ("short", "long") for policy in ("evaluated:first", "=run")
    ]
    arrived = [row["metrics"]["arrived"] for row in rows]
    assert arrived[0]["high"] < arrived[3]["low"] > arrived[2]["high"]

    sheet = list(csv.DictReader(Path("out.csv").read_text().splitlines()))
    assert [row["policy"] for row in sheet] == ["evaluated:first", "'=run"] * 2
    assert [float(row["arrived_low"]) for row in sheet] == [each["low"] for each in arrived]
    _, table, _ = command("eval", *args)
    assert "{mean:.3f} [{low:.3f}, {high:.3f}]".format(**arrived[2]) in table
    assert "makespan" not in table


def test_policies_meet_the_same_scenarios_and_a_seed_changes_them(command):
    config, seen = write(tiny.ENV | {"max_steps": 1}), importlib.import_module("evaluated").seen
    seen.clear()
    results(command, config, "--policy", "evaluated:first", "--policy", "evaluated:second")
    results(command, config, "--policy", "evaluated:second", "--seed", 1)
    first, second, reseeded = (sorted(seen[start : start + 21]) for start in (0, 21, 42))
    assert first == second != reseeded
    assert len(set(first)) > 10


def test_a_checkpoint_brings_its_observation_unless_the_config_names_another(command, trained):  # noqa: F811
    Path("job").mkdir()
    shutil.copytree(trained, "job/run")
    env = {name: value for name, value in tiny.ENV.items() if name != "view_radius"}
    config = write(env, path="job/suite.toml", policies=["run"])
    assert results(command, config)[0]["metrics"]["arrived"]["mean"] > 0.8

    hall = "--map", "hall.map", "--scen", "4.scen", "--agents", 1, "--episodes", 1
    status, _, err = command("eval", write(env | {"view_radius": 0}), *hall, "--policy", trained)
    assert status == 2
    assert "made with view_radius = 0, not view_radius = 1" in err


def test_movingai_files(command):
    env = {"size": 9, "view_radius": 0, "on_goal": "vanish"}
    case = {"map": "hall.map", "scen": ["2.scen", "4.scen"], "num_agents": [1]}
    config = write(env, {"hall": case}, policies=["greedy"])
    (row,) = results(command, config)
    assert (row["episodes"], row["metrics"]["sum_of_costs"]["mean"]) == (2, 3)
    (row,) = results(command, config, "--map", "hall.map", "--scen", "4.scen", "--episodes", 1)
    assert row["metrics"]["sum_of_costs"] == {"mean": 4, "low": None, "high": None}


@pytest.mark.parametrize(
    ("table", "args", "message"),
    [
        ({"episodes": 0}, (), "line 10: episodes cannot be 0"),
        ({"policies": ["gredy"]}, (), "line 11: unknown policy 'gredy'. Did you mean 'greedy'"),
        ({"metrics": ["arived"]}, (), "line 11: unknown metric 'arived'. Did you mean 'arrived'"),
        ({"cases": {"a": {}, "b": {"layout": "mase"}}}, (), "line 13: unknown layout 'mase'"),
        ({"cases": {"a": {"num_agents": [2, 99]}}}, (), "line 12: cannot place 99 agents"),
        ({"cases": {"a": {"num_agents": []}}}, (), "line 12: num_agents is an empty list"),
        ({"cases": {"a": {"map": 3}}}, (), "line 12: map cannot be 3"),
        ({}, ("--episodes", 2**31 - 1), "would need at least"),
        ({}, ("--policy", "runs/none"), "there is no checkpoint at runs/none"),
        ({}, ("--policy", "evaluated:unwrapped"), "Wrap NumPy code in jaxsim.host_policy"),
        ({}, ("greedy",), "policies follow --policy"),
        ({}, ("--out", "suite.toml"), "would overwrite the input"),
        ({"cases": {"a": {"map": "hall.map"}}}, ("--out", "hall.map"), "would overwrite the input"),
        ({}, ("--out", "out.xlsx"), "--out must name a .csv file"),
        ({}, ("--out", "missing/out.csv"), "cannot be written"),
    ],
)
def test_bad_input_leaves_earlier_results(command, table, args, message):
    Path("out.csv").write_text(earlier := "case,env,agents,policy,episodes")
    status, out, err = command("eval", write(**table), "--out", "out.csv", *args)
    assert (status, out, Path("out.csv").read_text()) == (2, "", earlier)
    assert message in err


def test_the_config_may_follow_the_policies(command):
    rows = results(command, "--policy", "evaluated:first", "evaluated:second", write())
    assert [row["policy"] for row in rows] == ["evaluated:first", "evaluated:second"]


def test_lists_of_agent_counts(command):
    config = write(tiny.ENV | {"num_active": [1, 2]}, policies=["evaluated:first"])
    assert [row["agents"] for row in results(command, config)] == [1, 2]
    assert [row["agents"] for row in results(command, config, "--agents", 2)] == [2]


def test_a_case_with_a_layout_does_not_inherit_a_map():
    config = load_config(Path(write({"map": "hall.map"}, {"a": {}, "b": {"layout": "maze"}})))
    cases = read_cases(config, config.table("eval", EvalTable), {})
    assert [case.inputs for case in cases] == [[Path("hall.map")], []]


@pytest.mark.parametrize("path", sorted(CONFIGS.glob("eval-*.toml")), ids=lambda path: path.stem)
def test_the_shipped_suites_are_valid(path):
    config = load_config(path)
    table = config.table("eval", EvalTable)
    worlds = {case.make(None)[2] for case in read_cases(config, table, {})}
    assert worlds == {table.episodes}
