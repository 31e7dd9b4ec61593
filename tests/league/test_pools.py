"""The problems and results of 2024."""

import json
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest

import jaxsim
from jaxsim.render import Recording

from ..cli.conftest import command  # noqa: F401
from .problems import Scripted, write_problem, write_result

YEAR = {"version": "2024 LoRR"}
TASKS = "1,2", "9,10,11", "3,3", "4,0"
PATHS = "F,F,F,W", "F,F,F,W"


def write_pool(folder=Path(), **keys):
    own = {"tasks": TASKS, "taskAssignmentStrategy": None, "numTasksReveal": 1.5}
    return write_problem(folder, **YEAR | own | keys)


def checked(folder, schedule, paths=PATHS):
    result = write_result(folder, paths, actualSchedule=schedule, **YEAR)
    return jaxsim.check_league(write_pool(folder), result)


def test_a_result_is_written_as_the_league_would(tmp_path):
    result = checked(tmp_path, ["1:0,3:2", "1:1"])
    assert (result.tasks, result.fault) == (3, None)
    result.save(tmp_path / "saved.json")
    saved = json.loads((tmp_path / "saved.json").read_text())
    assert saved["events"][-3:] == [[3, 0, 2, 1], [3, 1, 1, 3], [4, 0, 2, 2]]
    assert saved["tasks"][2:5] == [[2, 0, [0, 3, 0, 3]], [3, 2, [1, 0, 0, 0]], [4, 3, [0, 1, 0, 2]]]
    assert (saved["version"], saved["actualSchedule"]) == ("2024 LoRR", ["1:0,3:2", "1:1"])


@pytest.mark.parametrize(
    ("schedule", "time", "robot", "tasks"),
    [(["1:0", "1:0"], 1, 1, 0), (["1:3", "1:1"], 1, 0, 0), (["1:0,2:2", "1:1"], 2, 0, 2)],
    ids=["twice", "not open", "begun"],
)
def test_an_invalid_schedule_is_ignored_whole(tmp_path, schedule, time, robot, tasks):
    fault = (result := checked(tmp_path, schedule)).fault
    assert (fault.kind, fault.time, fault.agents, result.tasks) == (
        "schedule",
        time,
        (robot,),
        tasks,
    )


def events_of(recording, robot):
    return [[s.event_names[event] for event in s.events[robot] if event >= 0] for s in recording]


def test_a_replay_has_every_event_and_tells_who_serves_which_task(tmp_path):
    recording = Recording.from_league(checked(tmp_path, ["1:0,3:2", "1:1"]))
    assert events_of(recording, 0)[1:3] == [["picked up"], ["delivered", "got an order"]]
    assert [scene.item_numbers[scene.assigned[0]] for scene in recording][:4] == [0, 0, 2, 2]
    assert [scene.counts.tolist() for scene in recording] == [
        [3, 0],
        [1, 0],
        [2, 0],
        [2, 1],
        [3, 2],
    ]
    assert recording[3].idle.tolist() == [False, True]


def test_a_replay_names_an_invalid_schedule_and_does_not_follow_it(tmp_path):
    recording = Recording.from_league(checked(tmp_path, ["1:3", "1:1"]))
    assert events_of(recording, 0)[1] == ["had an invalid schedule"]
    assert recording[0].assigned.tolist() == [-1, -1]


def test_no_errand_is_done_while_the_planner_is_late(tmp_path):
    assert checked(tmp_path, ["1:2", ""], ("F,F,F,T", "W,W,W,T")).tasks == 0
    assert checked(tmp_path, ["1:2", ""], ("F,F,F,W", "W,W,W,W")).tasks == 1


@pytest.mark.parametrize(
    ("schedule", "message"),
    [(["1:0"], "2 starts, and an actualSchedule for 1"), (["1:0", "x"], "robot 1 has 'x'")],
)
def test_a_bad_schedule(tmp_path, schedule, message):
    with pytest.raises(ValueError, match=message):
        checked(tmp_path, schedule)


def test_the_env_and_the_referee_agree(tmp_path):
    problem, script = write_pool(tmp_path), np.random.default_rng(0).integers(0, 4, (2000, 2))

    class Telling(Scripted):
        """Robot 1 stands still, except to turn when the env has finished an odd number."""

        def act(self, key, carry, state, ts, params):
            return carry, carry[state.time].at[1].set(2 * (state.totals.finished % 2))

    result = jaxsim.play_league(
        problem, Telling(script), len(script), assign="first", progress=False
    )
    finished = np.cumsum([(scene.events == 3).sum() for scene in Recording.from_league(result)])
    assert finished[-1] == result.tasks >= 2
    assert (result.actions[:, 1] == 2 * (finished[:-1] % 2)).all()
    assert "schedule" not in {fault.kind for fault in result.faults}


def test_a_run_is_saved_validated_and_viewed(command):  # noqa: F811
    league = "--league", write_pool()
    played = "--steps", 60, "--policy", "pibt", "--league-out", "out.json", "--json"
    report = json.loads(command("run", *league, *played)[1])
    status, out, err = command("validate", "out.json", *league)
    assert (report["env"], status, err) == ("Delivery-v0", 0, "")
    assert f"{report['tasks']} tasks in 60 steps" in out
    assert report["tasks"] >= 10
    for name, world in (("a", league), ("b", ("--map", "tiny.map"))):
        assert command("view", "out.json", *world, "--step", 30, "--out", f"{name}.png")[0] == 0
    assert Path("a.png").read_bytes() == Path("b.png").read_bytes()

    Path("job.toml").write_text("version = 1\n[env]\npool = 9\n")
    assert (
        "job.toml, line 3: a League problem fixes"
        in command("run", "job.toml", *league, *played)[2]
    )


def test_with_no_schedule_only_the_moves_are_checked(command):  # noqa: F811
    league = "--league", write_pool()
    write_result(paths=PATHS, numTaskFinished=3, **YEAR)
    status, out, _ = command("validate", "result.json", *league, "--json")
    assert (status, json.loads(out)["tasks"]) == (0, None)
    assert "its score cannot be checked" in command("validate", "result.json", *league)[1]
    assert command("view", "result.json", *league, "--out", "a.html")[0] == 0
    write_result(paths=("F,F,F,F", "W,W,W,W"), **YEAR)
    assert command("validate", "result.json", *league)[0] == 1


def test_a_problem_as_a_task(tmp_path):
    env, params = jaxsim.load_env(write_pool(tmp_path), max_steps=9)
    assert (env.pool, params.orders.shape) == (3, (4, 3, 2))
    with pytest.raises(ValueError, match="give max_steps"):
        jaxsim.load_env(write_pool(tmp_path))


@pytest.mark.skipif("JAXSIM_LEAGUE" not in os.environ, reason="JAXSIM_LEAGUE is not set")
def test_the_best_known_result_replays_to_its_score(tmp_path):
    folder = Path(os.environ["JAXSIM_LEAGUE"])
    problem, best = (next(folder.rglob(n)) for n in ("RANDOM-02.json", "MR24-RANDOM-02.json.zip"))
    result = jaxsim.check_league(problem, best)
    assert (result.tasks, result.fault) == (1260, None)
    result.save(tmp_path / "saved.json")
    with zipfile.ZipFile(best) as archive:
        theirs = json.loads(archive.read(archive.namelist()[0]))
    ours = json.loads((tmp_path / "saved.json").read_text())
    assert [k for k in ("events", "tasks", "actualSchedule") if ours[k] != theirs[k]] == []
