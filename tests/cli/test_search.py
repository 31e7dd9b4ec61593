import csv
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import jaxsim

MAP = "type octile\nheight 2\nwidth 5\nmap\n.....\n@@.@@\n"
FILES = "--map", "tee.map", "--scen", "tee-1.scen"
SWEEP = """version = 1
[env]
max_steps = 12
on_goal = "vanish"
[sweep]
maps = ["*.map"]
scens = ["{map}-*.scen"]
agents = [1, 2]
max_iterations = 50
"""


def write_instance(name, *ends):
    Path(f"{name}.map").write_text(MAP)
    lines = (f"0\t{name}.map\t5\t2\t{start}\t0\t{goal}\t0\t0\n" for start, goal in ends)
    Path(f"{name}-1.scen").write_text("version 1\n" + "".join(lines))


def rows():
    with open("out.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(autouse=True)
def tee(command):
    write_instance("tee", (0, 4), (4, 0))


def test_a_plan_by_other_rules_is_solved_validated_improved_and_shown(command):
    rules = "--on-goal", "vanish", "--turning"
    report = json.loads(command("solve", *FILES, *rules, "--out", "plan.txt", "--json")[1])
    assert (report["optimal"], Path("plan.txt").read_text()[:15]) == (True, "0:(0,0,X_PLUS),")
    checked = json.loads(command("validate", "plan.txt", *FILES, *rules, "--json")[1])
    assert [checked[key] for key in ("sum_of_costs", "lower_bound")] == [report["sum_of_costs"], 10]
    again = command("solve", *FILES, *rules, "--initial", "plan.txt", "--objective", "makespan")
    assert "No plan is better" in again[1]
    assert command("view", "plan.txt", *FILES, *rules, "--out", "plan.png")[0] == 0
    assert "give --turning" in command("validate", "plan.txt", *FILES, *rules[:2])[1]
    Path("plain.txt").write_text("0:(0,0),(4,0),")
    assert "need a heading" in command("validate", "plain.txt", *FILES, "--turning")[2]

    fleet = SWEEP.replace("[env]", '[env]\nid = "Fleet-v0"')
    Path("sweep.toml").write_text(fleet)
    row = jaxsim.sweep("sweep.toml")[-1]
    assert (row["sum_of_costs"], "turning=true" in row["settings"]) == (
        report["sum_of_costs"],
        True,
    )


def test_a_plan_is_solved_written_and_validated(command):
    status, out, _ = command("solve", *FILES, "--max-iterations", 50, "--out", "plan.txt", "--json")
    costs = {"solved": True, "sum_of_costs": 11, "lower_bound": 8, "makespan": 6}
    assert status == 0
    assert costs.items() <= json.loads(out).items()
    status, out, _ = command("validate", "plan.txt", *FILES, "--json")
    assert status == 0
    assert costs.items() <= json.loads(out).items()
    assert command("validate", "plan.txt", *FILES, "--agents", 3)[0] == 2


def test_solve_improves_an_initial_plan(command):
    command("solve", *FILES, "--out", "plan.txt")
    plan = jaxsim.load_plan("plan.txt")
    jaxsim.save_plan("slow.txt", plan[[0, *range(len(plan))]])
    status, out, _ = command("solve", *FILES, "--initial", "slow.txt", "--json")
    history = json.loads(out)["history"]
    assert (status, history[0][1], history[-1][1]) == (0, 13, 11)
    jaxsim.save_plan("jumps.txt", plan[::2])
    status, _, err = command("solve", *FILES, "--initial", "jumps.txt")
    assert (status, "the initial plan is illegal" in err) == (2, True)


def test_an_illegal_plan_and_an_unsolved_instance_exit_with_1(command):
    Path("plan.txt").write_text("0:(0,0),(4,0),\n1:(1,0),(3,0),\n2:(2,0),(2,0),\n")
    status, out, _ = command("validate", "plan.txt", *FILES)
    assert (status, out) == (
        1,
        "Illegal: at time 2, agents 0 and 1 collide on (0, 2) (x=2, y=0).\n",
    )
    write_instance("tee", (0, 4), (1, 4))
    status, out, _ = command("solve", *FILES, "--out", "new.txt", "--json")
    assert (status, json.loads(out)["sum_of_costs"]) == (1, None)
    assert not Path("new.txt").exists()


@pytest.mark.parametrize("out", ["tee.map", "missing/plan.txt", "."])
def test_solve_refuses_a_bad_output(command, out):
    assert command("solve", *FILES, "--out", out)[0] == 2
    assert Path("tee.map").read_text() == MAP


def test_a_sweep_has_a_row_for_everything_and_goes_on_from_a_resaved_file(command):
    write_instance("=1+1", (0, 4))
    Path("lonely.map").write_text(MAP)
    Path("faulty.py").write_text("def act(key, obs):\n    return 1 / 0\n")
    Path("sweep.toml").write_text(SWEEP + 'policies = ["solve", "greedy", "faulty:act"]\n')
    assert command("sweep", "sweep.toml", "--out", "out.csv")[0] == 1  # one policy always fails
    found = {(row["map"], row["agents"], row["policy"]): row for row in rows()}
    assert len(found) == len(rows()) == 18
    assert found["tee.map", "2", "solve"]["sum_of_costs"] == "11"
    assert found["tee.map", "2", "greedy"]["status"] == "unsolved"
    assert found["'=1+1.map", "1", "greedy"]["sum_of_costs"] == "4"
    assert "the file ends after 1" in found["'=1+1.map", "2", "solve"]["reason"]
    assert "no scenario" in found["lonely.map", "1", "solve"]["reason"]
    assert "ZeroDivisionError" in found["tee.map", "1", "faulty:act"]["reason"]
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")

    lines = Path("out.csv").read_text().splitlines()
    Path("out.csv").write_text("\ufeff" + "\n".join(f"note,{line}" for line in lines[:-3]))
    status, out, _ = command("sweep", "sweep.toml", "--out", "out.csv", "--json")
    errors = sum(row["status"] == "error" for row in list(found.values())[:-3])
    assert (status, json.loads(out)["new"]) == (1, 3 + errors)
    assert sorted((row["map"], row["agents"], row["policy"]) for row in rows()) == sorted(found)


def test_a_killed_sweep_resumes(command):
    """The rows with 3 agents are errors, which never reach the policy."""
    sweep = SWEEP.replace("[1, 2]", "[3, 2]") + 'seeds = [0, 1]\npolicies = ["fatal:act"]\n'
    Path("sweep.toml").write_text(sweep)
    Path("fatal.py").write_text("import os\ndef act(key, obs):\n    os._exit(9)\n")
    arguments = "sweep", "sweep.toml", "--out", "out.csv"
    assert subprocess.call([sys.executable, "-m", "jaxsim", *arguments]) == 9
    assert len(rows()) == 2
    Path("fatal.py").write_text("def act(key, obs):\n    raise ValueError\n")
    assert command(*arguments)[0] == 1
    assert [row["agents"] + row["seed"] for row in rows()] == ["30", "31", "20", "21"]
    assert list(Path().glob(".*.lock")) == []


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("*.map", "*.mpa", "line 6: no file matches"),
        ("{map}-*", "none", "line 7: no file matches"),
        ("[1, 2]", "[0]", "line 8: agents"),
        ("[1, 2]", "{tee = [1], tea = [2]}", "line 8: .*'tea', but no map has that name"),
        ("[1, 2]", '{"*" = [1], tee = [2]}', "line 8: .*'tee', but an earlier key"),
        ("[1, 2]", "{tee = []}", "line 8: agents"),
        ("agents = [1, 2]", "", "needs a list `agents`"),
        ("max_steps = 12", "size = 3", "line 3: size comes from"),
        ("max_steps = 12", "max_step = 12", "line 3: .*'max_steps'"),
        ('"greedy"', '"gredy"', "line 10: .*'greedy'"),
    ],
)
def test_bad_sweeps(command, old, new, message):
    Path("sweep.toml").write_text((SWEEP + 'policies = ["greedy"]\n').replace(old, new))
    status, _, errors = command("sweep", "sweep.toml", "--out", "out.csv")
    assert (status, Path("out.csv").exists()) == (2, False)
    assert re.search(message, errors)


def test_a_sweep_leaves_another_file_alone(command):
    Path("sweep.toml").write_text(SWEEP)
    Path("out.csv").write_text("name,age\n")
    status, _, errors = command("sweep", "sweep.toml", "--out", "out.csv")
    assert (status, Path("out.csv").read_text()) == (2, "name,age\n")
    assert "out.csv, line 1" in errors


@pytest.mark.parametrize(
    ("rule", "cause"),
    [('collisions = "strict"', "needs collisions='follow'"), ("delay_probability = 0.1", "delays")],
)
def test_a_sweep_refuses_rules_that_a_plan_would_not_keep(rule, cause):
    Path("sweep.toml").write_text(SWEEP.replace("[env]", f"[env]\n{rule}"))
    with pytest.raises(ValueError, match=cause):
        jaxsim.sweep("sweep.toml")
