"""A user's planner, as a function and as a program, wherever `solve` can go."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

import jaxsim
from tests.pogema.suites import write_suite

PROGRAM = str(Path(__file__).with_name("small_planner.py"))
ROWS = jaxsim.Scenario.create(
    walls=["....", "...#"], starts=[(0, 0), (1, 1)], goals=[(0, 3), (1, 2)]
)


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("rows.map").write_text("type octile\nheight 2\nwidth 4\nmap\n....\n...@\n")
    Path("rows.scen").write_text("version 1\n0 rows.map 4 2 0 0 3 0 3\n0 rows.map 4 2 1 1 2 1 1\n")
    write_sweep()


def write_sweep(more=""):
    keys = 'maps = ["rows.map"]\nscens = ["rows.scen"]\nagents = [2]\ntime_limit = 5'
    Path("sweep.toml").write_text(f"version = 1\n[sweep]\n{keys}\n{more}")


def command(how):
    return [sys.executable, PROGRAM, how, "{map}", "{scen}", "{agents}", "{plan}"]


def rightward(scenario, time_limit):
    assert isinstance(scenario.walls, np.ndarray)
    assert (scenario.walls.shape, scenario.used.all()) == ((2, 4), True)
    ends = zip(scenario.starts, scenario.goals, strict=True)
    return [[(row, col) for col in range(first, last + 1)] for (row, first), (_, last) in ends]


def broken(scenario, time_limit):
    return np.linalg.inv(np.zeros((2, 2)))


def test_a_sweep_tells_every_kind_of_failure_and_goes_on():
    searches = {
        "paths": (rightward, ""),
        "plan": (lambda posed, limit: jaxsim.solve(posed, limit), ""),
        "positions": (lambda posed, limit: jaxsim.solve(posed, limit).positions.tolist(), ""),
        "program": (command("walk"), ""),
        "none": (lambda posed, limit: None, "no plan: "),
        "silent": (command("none"), "no plan: "),
        "short": (
            lambda posed, limit: posed.starts[None],
            "illegal plan: at time 0, the plan ends",
        ),
        "words": (lambda posed, limit: "left", "illegal plan: expected positions"),
        "jump": (command("jump"), "illegal plan: at time 1, agent 0 has moved more than one"),
        "garble": (command("garble"), "illegal plan: in line 1 of its file"),
        "broken": (broken, f'crash: at "{__file__}", line'),
        "quits": (lambda posed, limit: sys.exit(3), "crash: "),
        "crash": (command("crash"), "crash: it ended with status 1, after printing 'out of luck'"),
    }
    planners = {name: jaxsim.planner(search) for name, (search, _) in searches.items()}
    rows = jaxsim.sweep("sweep.toml", planners)
    for row, (_, reason) in zip(rows, searches.values(), strict=True):
        assert row["reason"].startswith(reason), row
        wanted = ("crashed" if "crash" in reason else "unsolved", None) if reason else ("solved", 4)
        assert (row["status"], row["sum_of_costs"], row["lower_bound"]) == (*wanted, 4)
    assert rows[3]["seconds"] > 0


def test_a_late_program_is_stopped_with_its_children_and_a_late_function_does_not_count():
    (row,) = jaxsim.sweep("sweep.toml", jaxsim.planner(command("hang"), time_limit=2))
    assert row["reason"].startswith("time-out: it was stopped")
    for pid in map(int, Path("children.txt").read_text().split()):
        assert not psutil.pid_exists(pid) or has_ended(psutil.Process(pid))
    (row,) = jaxsim.sweep("sweep.toml", jaxsim.planner(rightward, time_limit=0, grace=0))
    assert (row["policy"], row["reason"][:8]) == ("rightward", "time-out")


def has_ended(process):
    """Nobody may be there to collect an orphan's status."""
    psutil.wait_procs([process], timeout=1)
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


def test_a_config_names_a_program_whose_arguments_meet_no_shell():
    words = json.dumps(command("; touch pwned"))
    write_sweep(f'policies.mine = {{name = "planner", command = {words}}}')
    (row,) = jaxsim.sweep("sweep.toml")
    assert (row["status"], Path("pwned").exists()) == ("solved", False)
    assert "small_planner.py" in row["settings"]


def test_an_evaluation_gives_it_no_padding_and_reports_missing_plans():
    task = jaxsim.make("Pathfinding-v0", scenarios=ROWS, size=6, num_agents=3, max_steps=8)
    players = {"greedy": "greedy", "mine": jaxsim.planner(rightward), "bad": jaxsim.planner(broken)}
    with pytest.warns(UserWarning, match="bad left agents waiting: crash"):
        greedy, mine, bad = jaxsim.evaluate(task, players, episodes=2, out="rows.csv")
    assert greedy.keys() == mine.keys()
    assert (mine["sum_of_costs"], mine["reason"], greedy["reason"]) == (4, "", None)
    assert mine["plan_seconds"] > 0
    assert bad["reason"].endswith("Singular matrix (2 of 2)")


def test_it_plays_the_benchmark():
    write_suite(Path(), "puzzles", {"yard": ["...", "..."]})
    players = [jaxsim.planner(jaxsim.solve), jaxsim.planner(broken)]
    with pytest.warns(UserWarning):  # noqa: PT030
        good, bad = jaxsim.benchmark_pogema(
            ".", players, agents=2, episodes=1, time_limit=100, published=True
        )
    assert (good["CSR"], bad["CSR"], bad["reason"][:5]) == (1, 0, "crash")


def test_it_can_be_imitated():
    from jaxsim.train import train

    task = jaxsim.make("Pathfinding-v0", scenarios=ROWS, observation="vector", max_steps=8)
    settings = {"worlds": 4, "rollout_steps": 3, "hidden": [16], "learning_rate": 0.03}
    expert = jaxsim.planner(rightward)
    policy = train(*task, "run", algorithm="imitation", expert=expert, updates=40, **settings)
    assert jaxsim.evaluate(task, policy, episodes=16)[0]["success"] > 0.9


def test_paths_of_two_steps_for_two_agents_are_read_as_they_were_meant():
    posed = jaxsim.Scenario.create(size=(1, 3), starts=[(0, 0), (0, 1)], goals=[(0, 1), (0, 2)])
    apart = jaxsim.Scenario.create(size=2, starts=[(0, 0), (1, 0)], goals=[(0, 1), (1, 1)])
    for scenario in (posed, apart):
        by_time = np.stack([scenario.starts, scenario.goals])
        for answer in (by_time, by_time.swapaxes(0, 1)):
            plan = jaxsim.planner(lambda *_, answer=answer: answer).plan(scenario)
            np.testing.assert_array_equal(plan.positions, by_time)


@pytest.mark.parametrize(
    ("search", "message"),
    [
        ("./lacam -o {plan}", "a command is a list of texts"),
        (["./nowhere", "{plan}"], "there is no program"),
        ([sys.executable, "{scen}"], "needs {plan}"),
        ([sys.executable, "{plan}", "{agent}"], "Did you mean 'agents'"),
    ],
)
def test_bad_commands(search, message):
    with pytest.raises(ValueError, match=message):
        jaxsim.planner(search)


def test_lazy_work_is_timed():
    def lazy(scenario, time_limit):
        time.sleep(0.35)
        yield from rightward(scenario, time_limit)

    late, timely = (jaxsim.planner(lazy, time_limit=0, grace=x).plan(ROWS) for x in (None, 9))
    assert (late.reason[:8], timely.solved, timely.seconds > 0.3) == ("time-out", True, True)


def test_no_child_outlives_a_termination_even_if_it_has_left_its_group():
    Path("daemon.py").write_text("""
import os, time
if os.fork() == 0:
    os.fork() and os._exit(0)
    os.setsid()
    with open("draft", "w") as file:
        file.write(str(os.getpid()))
    os.rename("draft", "pid")
time.sleep(99)
""")
    caller = """
import sys, jaxsim
planner = jaxsim.planner([sys.executable, "daemon.py", "{plan}"], time_limit=99)
planner._search(jaxsim.load_scenario("rows.map", "rows.scen"), 99)
"""
    top = {"PYTHONPATH": str(Path(jaxsim.__file__).parents[1])}
    with subprocess.Popen([sys.executable, "-c", caller], env=os.environ | top) as process:
        while not Path("pid").exists() and process.poll() is None:
            time.sleep(0.05)
        left = [psutil.Process(int(Path("pid").read_text()))]
        left += psutil.Process(process.pid).children()
        process.terminate()
    assert process.returncode == -signal.SIGTERM
    for each in psutil.wait_procs(left, timeout=1)[1]:
        assert each.status() == psutil.STATUS_ZOMBIE
