"""Problems and results: what is read, what is written, and what is refused."""

import json
import os
import zipfile
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxsim
from jaxsim.league import problem as problems
from jaxsim.league.reading import result_on_map

from .problems import write_problem, write_result

BEST = {"03": 3042, "04": 1741, "05": 7432, "08": 6059}


def lists_of(scenario):
    flat = np.asarray(scenario.goal_lists) @ [scenario.walls.shape[1], 1]
    return [own.tolist() for own in np.split(flat, scenario.goal_offsets[1:-1])]


def test_a_problem_as_a_scenario(tmp_path):
    scenario = jaxsim.load_league(write_problem(tmp_path, ("WO.x", ".@ES", "...T")))
    assert np.argwhere(scenario.walls).tolist() == [[1, 1], [2, 3]]
    assert scenario.starts.tolist() == [[0, 0], [2, 0]]
    assert scenario.extras["headings"].tolist() == [4, 4]
    assert lists_of(scenario) == [[2, 6], [9, 9]]
    uneven = write_problem(
        tmp_path, starts=(0, 8, 1), tasks=(2, 9, 6), teamSize=2, numTasksReveal=3
    )
    assert lists_of(jaxsim.load_league(uneven)) == [[2, 6, 9], [9, 2, 6]]


def test_a_long_cycle_is_cut_after_the_first_goal_out_of_reach(tmp_path, monkeypatch):
    monkeypatch.setattr(problems, "_MOST_LISTED_GOALS", 64)
    path = write_problem(tmp_path, tasks=[3, 8, 0, 8] * 25 + [3])
    assert lists_of(jaxsim.load_league(path, max_steps=2)) == [[3, 0, 3], [8, 8, 8]]
    with pytest.raises(ValueError, match="too many to list"):
        jaxsim.load_league(path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": "2026 LoRR", "teamSize": None}, "version is '2026 LoRR'; .* 2024 only"),
        ({"version": "2024 LoRR"}, "jaxsim.load_env gives its env and params"),
        ({"taskAssignmentStrategy": None}, "like a problem of 2024"),
        ({"tasks": ["2,9"]}, "tiny.tasks, line 3: .*several cells are of 2024"),
        ({"taskAssignmentStrategy": "greedy"}, '"greedy" is not supported'),
        ({"taskAssignmentStrategy": "round-robin"}, "Did you mean 'roundrobin'"),
        ({"taskFile": "gone.tasks"}, "its taskFile is .*gone.tasks, and there is no such file"),
        ({"mapFile": None}, "missing required field `mapFile`"),
        ({"teamSize": 3}, "has 2 starts, but teamSize is 3"),
        ({"teamSize": 0}, "teamSize"),
        ({"starts": (0, 0)}, "tiny.agents, line 4: the start repeats line 3"),
        ({"starts": (0, 5)}, r"line 4: the start 5, which is cell \(1, 1\), is on a wall"),
        ({"tasks": (2, 12)}, "line 4: the task 12, .* is off the map"),
        ({"tasks": (2, -1)}, "line 4: expected a cell"),
        ({"tasks": ()}, "at least one is needed"),
        ({"tasks": (2, "")}, "line 2: the count is 2, but 1 tasks follow"),
    ],
)
def test_a_bad_problem(tmp_path, changes, message):
    with pytest.raises(ValueError, match=message):
        jaxsim.load_league(write_problem(tmp_path, **changes))


def test_a_result_is_written_as_the_league_would(tmp_path):
    result = jaxsim.check_league(write_problem(tmp_path), write_result(tmp_path))
    assert (result.tasks, result.fault) == (6, None)
    result.save(tmp_path / "saved.json")
    saved = json.loads((tmp_path / "saved.json").read_text())
    assert saved["actualPaths"] == saved["plannerPaths"] == ["F,F,R,F", "F,W,W,W"]
    assert saved["events"][0] == [
        *([0, 0, "assigned"], [0, 2, "finished"], [3, 2, "assigned"]),
        *([3, 4, "finished"], [6, 4, "assigned"]),
    ]
    assert [saved["tasks"][task] for task in (0, 3, 6)] == [[0, 0, 2], [3, 1, 2], [6, 0, 2]]
    assert (saved["AllValid"], saved["numTaskFinished"], saved["makespan"]) == ("Yes", 6, 4)


@pytest.mark.parametrize(
    ("starts", "paths", "fault", "error"),
    [
        ((3, 8), ("F", "C"), ("off_map", 1, (0,), (0, 4)), [0, -1, 1, "unallowed move"]),
        ((0, 4), ("R", "F"), ("wall", 1, (1,), (1, 1)), [1, -1, 1, "unallowed move"]),
        ((0, 1), ("F", "C"), ("collision", 1, (0, 1), (0, 1)), [1, 0, 1, "vertex conflict"]),
        ((0, 1), ("W,W,F", "R,R,F"), ("swap", 3, (0, 1), (0, 1)), [1, 0, 3, "edge conflict"]),
    ],
)
def test_an_invalid_joint_action_stops_the_team(tmp_path, starts, paths, fault, error):
    problem = write_problem(tmp_path, starts=starts)
    result = jaxsim.check_league(problem, write_result(tmp_path, paths, starts))
    assert tuple(vars(result.fault).values()) == fault
    result.save(tmp_path / "saved.json")
    saved = json.loads((tmp_path / "saved.json").read_text())
    assert (saved["AllValid"], saved["errors"]) == ("No", [error])
    assert saved["plannerPaths"] == list(paths)
    assert saved["actualPaths"] == [path[:-1] + "W" for path in paths]


def test_a_ring_may_turn_and_a_stopped_robot_may_score(tmp_path):
    starts, ring = (2, 3, 7, 6), ("W,W,F,F", "W,R,F,F", "R,R,F,F", "W,C,F,F")
    problem = write_problem(tmp_path, starts=starts, tasks=(3, 0, 0, 0))
    result = jaxsim.check_league(problem, write_result(tmp_path, ring, starts))
    assert (result.tasks, [fault.time for fault in result.faults]) == (2, [4])


def test_starts_are_checked(tmp_path):
    for start, kind in (([2, 1, "E"], "start"), ([2, 0, "N"], "heading")):
        path = write_result(tmp_path, start=[[0, 0, "E"], start])
        fault = jaxsim.check_league(write_problem(tmp_path), path).fault
        assert (fault.kind, fault.time, fault.agents) == (kind, 0, (1,))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": "2024 LoRR"}, "the result is of 2024, but .*tiny.json is of 2023"),
        ({"actionModel": "MAPF"}, "its actionModel is 'MAPF'"),
        ({"paths": ("F,U", "F,F")}, "robot 0 has 'U' at time 2"),
        ({"paths": ("F,F", "FF")}, "robot 1 has 'FF' at time 1"),
        ({"paths": ("F,F", "F")}, "robot 1 has 1 actions, and robot 0 has 2"),
        ({"paths": ("F",)}, "2 starts and 1 actualPaths"),
        ({"paths": ("F",), "starts": (0,)}, "has 1 robots, but .*tiny.json has 2"),
        ({"paths": None}, "not a result of the League: .*actualPaths"),
    ],
)
def test_a_bad_result(tmp_path, changes, message):
    with pytest.raises(ValueError, match=message):
        jaxsim.check_league(write_problem(tmp_path), write_result(tmp_path, **changes))


def test_a_zipped_result(tmp_path):
    problem, path = write_problem(tmp_path), tmp_path / "result.json.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(write_result(tmp_path), "any.json")
        archive.writestr("__MACOSX/._any.json", "")
    assert jaxsim.check_league(problem, path).tasks == 6
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("other.json", "{}")
    with pytest.raises(ValueError, match="must hold one file, not 2"):
        jaxsim.check_league(problem, path)
    path.write_bytes(path.read_bytes()[:60])
    with pytest.raises(ValueError, match="cannot be unpacked"):
        jaxsim.check_league(problem, path)


@pytest.mark.skipif("JAXSIM_LEAGUE" not in os.environ, reason="JAXSIM_LEAGUE is not set")
@pytest.mark.parametrize("number", BEST)
def test_the_best_known_results_replay_to_their_scores(number, tmp_path):
    folder, name = Path(os.environ["JAXSIM_LEAGUE"]), f"MR23-I-{number}.json"
    problem, best = folder / "random.domain" / name, folder / "best" / f"{name}.zip"
    result = jaxsim.check_league(problem, best)
    assert (result.tasks, result.fault) == (BEST[number], None)

    result.save(tmp_path / name)
    with zipfile.ZipFile(best) as archive:
        theirs = json.loads(archive.read(archive.namelist()[0]))
    ours = json.loads((tmp_path / name).read_text())
    assert ours.keys() == theirs.keys()
    # A planner that was late is an error of the League's, and a plain wait in the actual paths.
    of_the_planner = {"plannerPaths", "plannerTimes", "errors", "AllValid"}
    assert [key for key in ours.keys() - of_the_planner if ours[key] != theirs[key]] == []

    scenario, steps = jaxsim.load_league(problem), len(result.actions)
    env, params = jaxsim.make("Fleet-v0", scenarios=scenario, max_steps=steps, observation="none")

    @jax.jit
    def replayed(key, actions):
        def step(state, joint):
            return env.step(key, state, joint, params)[0], None

        return jax.lax.scan(step, env.reset(key, params)[0], actions)[0]

    state = replayed(jax.random.key(0), result.actions)
    assert (state.goals_reached.sum(), state.collisions.sum()) == (BEST[number], 0)


def test_lines_after_a_map_are_skipped(tmp_path):
    path = write_problem(tmp_path)
    with (tmp_path / "tiny.map").open("a") as file:
        file.write("\n....\nthe end")
    assert jaxsim.load_league(path).walls.shape == (3, 4)


def test_a_fault_on_a_tree_says_so(tmp_path):
    problem = write_problem(tmp_path, (".T..", ".@..", "...."))
    assert "is a T" in str(jaxsim.check_league(problem, write_result(tmp_path)).fault)


def test_a_summary_is_refused_as_such(tmp_path):
    (tmp_path / "summary.json").write_text('{"teamSize": 2, "numTaskFinished": 6}')
    with pytest.raises(ValueError, match="only a summary"):
        jaxsim.check_league(write_problem(tmp_path), tmp_path / "summary.json")


def test_a_result_on_a_map_has_only_the_tasks_that_it_states(tmp_path):
    def on_map(word):
        stated = {"tasks": [[0, 0, 2]], "events": [[[0, 0, "assigned"], [0, 2, word]]]}
        result = write_result(tmp_path, ["F,F,W,W,W,W"], [0], **stated)
        return result_on_map(write_problem(tmp_path).with_suffix(".map"), result)

    assert on_map("finished").tasks == 1
    with pytest.raises(ValueError, match="dropped"):
        on_map("dropped")
