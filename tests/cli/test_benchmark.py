import csv
import json
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest

import jaxsim
from jaxsim.pogema.suites import Instances
from jaxsim.policies import plan_player
from tests.helpers import LEFT, RIGHT, WAIT
from tests.pogema.suites import write_suite

# Each agent has a corridor of its own, with its goal two cells away.
CORRIDORS = ["@!$", "###", "@!$"]
BENCHMARK = "benchmark", "pogema", "."


def toward_goal(key, obs):
    assert obs.dtype == jnp.float32
    return jnp.select(
        [obs[:, 2, :, 0].any(axis=1), obs[:, 2, :, 2].any(axis=1)], [LEFT, RIGHT], WAIT
    )


toward_goal.observation_options = {"observation": "pogema", "view_radius": 1}
TOWARD_GOAL = f"{__name__}:toward_goal"


def test_rows_stand_beside_the_published_ones_only_on_their_maps(command, tmp_path, monkeypatch):
    write_suite(tmp_path, "puzzles", {"corridors": CORRIDORS})
    flags = *BENCHMARK, "--agents", 1, "--agents", 2, "--episodes", 1, "--policy", TOWARD_GOAL
    status, out, _ = command(*flags, "--json", "--out", "rows.csv")
    report = json.loads(out)
    assert status == 0
    # The suite has teams of 2, and not of 1.
    assert [(row["agents"], row["makespan"]) for row in report["results"]] == [(1, 2), (2, 2)]
    assert (report["published"], report["results"][0]["maps"]) == ([], "other")
    with Path("rows.csv").open() as file:
        assert [float(row["SoC"]) for row in csv.DictReader(file)] == [2, 4]

    monkeypatch.setattr(Instances, "has_other_maps", False)
    lines = [line.replace("│", "").split() for line in command(*flags)[1].splitlines()]
    assert ["puzzles", "2", TOWARD_GOAL, "1", "1.000", "1.000", "4.0", "2.0"] in lines
    assert ["LaCAM", "*", "160", "1.000"] in [line[:4] for line in lines]


def test_a_shielded_group_of_seeds_on_the_lifelong_mazes(tmp_path):
    write_suite(tmp_path, "mazes", {"corridor": ["@!$"]})
    options = {"mode": "lifelong", "agents": 1, "shield": True}
    (row,) = jaxsim.benchmark_pogema(tmp_path, {"mine": [toward_goal, "greedy"]}, **options)
    # The one goal is reached in the second step, and again in every later one.
    assert (row["throughput"], row["throughput_256"]) == (127 / 128, 255 / 256)
    assert (row["policy"], row["seeds"], row["throughput_low"]) == ("mine", 2, 127 / 128)


def test_a_plan_is_followed_to_the_limit_and_no_plan_is_waited_out(command, tmp_path, monkeypatch):
    write_suite(
        tmp_path, "random", {"short": ["@!$"], "long": ["@" + "!" * 128 + "$"], "shut": ["@#$"]}
    )

    def solve(scenario, time_limit, seed, **options):
        assert time_limit == 0.25
        width = 1 if scenario.walls.any() else scenario.walls.shape[1]
        cells = np.array([[(0, col)] for col in range(width)])
        return jaxsim.Plan(cells, *[None] * 5, reason="", seconds=0.0, compile_seconds=0.0)

    monkeypatch.setattr(plan_player, "solve", solve)
    flags = "--policy", "solve", "--agents", 1, "--time-limit", 0.25, "--shield", "--json"
    (row,) = json.loads(command(*BENCHMARK, *flags)[1])["results"]
    assert (row["episodes"], row["CSR"], row["SoC"]) == (3, 1 / 3, (2 + 128 + 128) / 3)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["pogemma", "."], "Did you mean 'pogema'?"),
        (["pogema", "nowhere"], "nowhere: this is not a folder"),
        (["pogema", "05-puzzles"], "it has no 01-random/maps.yaml"),
        (["pogema", ".", "--suite", "mazes"], "it has no 02-mazes/maps.yaml"),
        (["pogema", ".", "--suite", "maze"], "Did you mean 'mazes'?"),
        (["pogema", ".", "--suite", "puzzles", "mazes"], "repeat --suite"),
        (["pogema", ".", "--mode", "life"], "unknown mode"),
        (["pogema", ".", "--mode", "lifelong"], "no lifelong mode"),
        (["pogema", ".", "--agents", 10**9], "has room for 2 agents"),
        (["pogema", ".", "--policy", "pbit"], "Did you mean 'pibt'?"),
        (["pogema", ".", "--out", "05-puzzles/maps.yaml"], "must name a .csv file"),
    ],
)
def test_bad_input_gets_one_message(command, tmp_path, args, message):
    write_suite(tmp_path, "puzzles", {"corridors": CORRIDORS})
    status, out, err = command("benchmark", *args, "--policy", "solve")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
