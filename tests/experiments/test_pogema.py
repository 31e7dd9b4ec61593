import csv
import json
import os
from pathlib import Path

import numpy as np
import pytest

import jaxsim
from jaxsim.pogema.instances import make_instance
from jaxsim.pogema.maps import load_maps
from jaxsim.pogema.references import beside_published
from jaxsim.pogema.scoring import lifelong_scores, mapf_scores
from jaxsim.pogema.suites import MODES, SUITES, Instances, find_suites, teams_of
from tests.helpers import play
from tests.pogema.suites import random_rows, write_suite


def reference(name):
    """A file that was exported from the benchmark's configs or results. A clone has none."""
    if "JAXSIM_POGEMA" not in os.environ or not Path(os.environ["JAXSIM_POGEMA"], name).exists():
        pytest.skip(f"JAXSIM_POGEMA names no folder with {name}")
    return Path(os.environ["JAXSIM_POGEMA"], name)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("suite", ["random", "mazes", "warehouse", "puzzles"])
def test_every_instance_is_the_benchmarks(suite, mode):
    export = reference(f"{SUITES[suite].folder}/instances.json")
    stored, path = json.loads(export.read_text()), export.with_name("maps.yaml")
    expected = {(each["map"], each["seed"]): each for each in stored[mode]}
    episodes = Instances(suite, path, mode, max(SUITES[suite].teams), None)
    assert not episodes.has_other_maps
    assert sorted(each[:2] for each in episodes.instances) == sorted(expected)
    for name, seed, walls, starts, goals in episodes.instances:
        theirs = expected[name, seed]
        assert walls.tolist() == [[cell == "#" for cell in row] for row in stored["maps"][name]]
        assert starts == list(map(tuple, theirs["starts"]))
        if mode == "mapf":
            assert goals == list(map(tuple, theirs["goals"]))
            continue
        for own, listed in zip(goals, theirs["goals"], strict=True):
            # A list ends where no agent can get in time, and the two count that differently.
            shared = min(len(own), len(listed))
            assert own[:shared] == list(map(tuple, listed[:shared]))
            assert shared >= len(listed) - sum(map(tuple.__eq__, own, own[1:]))


def test_the_published_means_are_those_of_the_raw_results():
    with reference("published.csv").open() as file:
        source = {tuple(line[:5]): line[5:7] for line in csv.reader(file)}
    cases = [
        {"suite": name, "mode": mode, "agents": agents, "maps": "published"}
        for name, suite in SUITES.items()
        for mode in MODES
        for agents in suite.teams
    ]
    rows = [row for row in beside_published(cases) if row.pop("published")]
    assert len(rows) == 238
    for row in rows:
        *labels, episodes = map(row.pop, ("suite", "mode", "agents", "policy", "episodes"))
        assert row
        for metric, mean in row.items():
            name = "avg_throughput" if metric.startswith("throughput") else metric
            theirs, count = source[*map(str, labels), name]
            assert (mean, episodes) == (pytest.approx(float(theirs), abs=1e-5), int(count))


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ("RWW", "RRR", (1, 1, 4, 3)),
        ("RRLW", "RRWR", (1, 1, 7, 4)),
        ("RWWWW", "WWWWW", (0, 0.5, 6, 5)),
        ("RWWWR", "WWWWW", (0, 0, 6, 5)),
    ],
)
def test_cases_that_pogema_has_scored(a, b, expected):
    """Two agents go right along rows of their own, to columns 1 and 3, with a limit of 5 steps."""
    moves = [["LWR".index(move) - 1 for move in each.ljust(5, "R")] for each in (a, b)]
    on_goal = np.cumsum(moves, axis=1).T == [1, 3]
    scores = mapf_scores(on_goal[:, None])
    assert tuple(scores[name].item() for name in ("CSR", "ISR", "SoC", "makespan")) == expected


def test_a_run_past_the_limit_gives_both_throughputs():
    on_goal = np.array([[1, 1], [0, 1], [0, 0], [1, 0]], bool)[:, None]
    assert lifelong_scores(on_goal, 4) == {"throughput": [1.0]}
    assert lifelong_scores(on_goal, 2) == {"throughput": [1.5], "throughput_4": [1.0]}


def test_city_tiles_give_instances_whose_smaller_teams_come_first(tmp_path):
    tiles = {f"Berlin_1_256_{n:02}": random_rows(n, 64, 64) for n in range(2)}
    path = write_suite(tmp_path / "algorithms/experiments", "movingai", tiles)
    assert find_suites(tmp_path, []) == {"movingai": path}
    large, small = (Instances("movingai", path, "lifelong", n, None) for n in (256, 64))
    assert large.stack.walls.shape == (2, 64, 64)
    assert large.has_other_maps
    for whole, part in zip(large.instances, small.instances, strict=True):
        assert (part.starts, part.goals) == (whole.starts[:64], whole.goals[:64])
        assert len({*whole.starts, *(goals[0] for goals in whole.goals)}) == 512


def test_a_single_goal_cell_is_handed_out_again(tmp_path):
    (grid,) = load_maps(write_suite(tmp_path, "warehouse", {"aisle": ["@!$"]})).values()
    instance = make_instance("aisle", grid, 0, 1, lifelong_steps=4)
    assert (instance.starts, instance.goals) == ([(0, 0)], [[(0, 2)] * 4])


def test_a_team_is_played_where_the_benchmark_has_it():
    names = ["random", "warehouse", "puzzles"]
    assert teams_of(names, [192, 64]) == {"random": [64], "warehouse": [64, 192]}
    assert teams_of(names, [5]) == {name: [5] for name in names}


def test_a_file_saved_on_windows_gives_the_same_maps(tmp_path):
    path = write_suite(tmp_path, "random", {"a": ["#.@ ", "$!."], "b": [".."]})
    clean = load_maps(path)
    path.write_text(path.read_text() + "\n\n", encoding="utf-8-sig", newline="\r\n")
    np.testing.assert_equal(load_maps(path), clean)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected the names of maps"),
        ("a: |-\n  ..\n b: [", "line 3: this is not valid YAML"),
        ("a: !!python/object/apply:os.getcwd []", "line 1: this is not valid YAML"),
        ("a: \0", "this is not YAML"),
        ("[" * 5000, "nested too deeply"),
        ("a:\n  ##\n", "the map 'a' has no rows"),
        ("a: |-\n  ..\n  .T", "has 'T' in row 1"),
        ("a: |-\n  ..\n  .", "has 1 cells in row 1, but 2 in row 0"),
        ("a: " + "." * 8193, "more than 8,192 cells"),
        ("a: |-\n  ...#.", "the map 'a' has room for 1 agents, not for 8"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_file_is_refused_with_its_cause(text, message, tmp_path):
    write_suite(tmp_path, "random", {}).write_text(text)
    with pytest.raises(ValueError, match=f"maps.yaml.*{message}"):
        jaxsim.benchmark_pogema(tmp_path, "random", agents=8)


def test_pogemas_observation_has_one_ring_of_walls_even_on_a_padded_map():
    scenario = jaxsim.Scenario.create(walls=["..", "#."], starts=[(0, 0)], goals=[(0, 1)])
    options = {"size": 5, "observation": "pogema", "view_radius": 3}
    env, params = jaxsim.make("Pathfinding-v0", scenarios=scenario, **options)
    ((_, ts),) = play(env, params)
    walls, agents, goal = np.asarray(ts.obs[0])
    rows = ["".join(row) for row in np.where(walls, "#", ".")]
    assert rows == [".......", ".......", "..####.", "..#..#.", "..##.#.", "..####.", "......."]
    assert (np.argwhere(agents).tolist(), np.argwhere(goal).tolist()) == ([[3, 3]], [[3, 4]])
    assert env.observation_space.contains(np.asarray(ts.obs[0]))
    assert ts.obs.dtype == np.float32
