"""A saved result is reused or replaced only for the same job."""

import csv
import functools
import os
import subprocess
import sys
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest
from jaxsim.envs.pathfinding import Pathfinding
from PIL import Image

import jaxsim
from jaxsim.inputs.fingerprints import fingerprint
from jaxsim.policies import Pibt, Random, Shielded
from jaxsim.runtime import compilations
from tests.helpers import RIGHT, WAIT

MODULE = """
import numpy as np
WEIGHTS = np.ones(3)
def helper(x): return x * WEIGHTS + 1
class Net:
    scale = 2
    def __init__(self): self.rng, self.names = np.random.default_rng(0), {"a", "b", "c"}
    def __call__(self, obs): return helper(obs) * self.scale
net = Net()
"""
SWEEP = 'version = 1\n[sweep]\nmaps = ["a.map"]\nscens = ["a.scen"]\nagents = [1]\n'


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_map("...", "...")
    Path("a.scen").write_text("version 1\n0 a.map 3 2 0 0 2 0 2\n")
    Path("sweep.toml").write_text(SWEEP)


def write_map(*rows, end="\n"):
    Path("a.map").write_bytes(
        end.join(["type octile", "height 2", "width 3", "map", *rows]).encode()
    )


def net_of(source):
    names = {"__name__": "mine"}
    exec(compile(source, "mine.py", "exec"), names)
    return names["net"]


def test_a_fingerprint_follows_code_and_weights_and_not_the_process():
    edits = [("ones", "zeros"), ("+ 1", "+ 2"), ("scale = 2", "scale = 3"), ("rng(0)", "rng(1)")]
    nets = [net_of(MODULE), *(net_of(MODULE.replace(*edit)) for edit in edits)]
    policies = [*map(jaxsim.host_policy, nets), Pibt(), Pibt("lanes"), Shielded(Pibt()), Random()]
    policies += [functools.partial(max, number) for number in (1, 2)]
    assert len(set(map(fingerprint, policies))) == len(policies)
    assert fingerprint(nets[0]) == fingerprint(net_of("\n# a comment\n" + MODULE))
    code = f"{MODULE}\nfrom jaxsim.inputs.fingerprints import *\nprint(fingerprint(net))"
    ours = {"__name__": "__main__"}
    exec(compile(MODULE, "<string>", "exec"), ours)
    top = {"PYTHONPATH": str(Path(jaxsim.__file__).parents[1]), "PYTHONHASHSEED": "1"}
    theirs = subprocess.check_output([sys.executable, "-c", code], env=os.environ | top, text=True)
    assert theirs.strip() == fingerprint(ours["net"])


def test_what_is_too_deep_to_be_known_is_taken_for_something_new():
    deep = functools.reduce(lambda inner, _: [inner], range(sys.getrecursionlimit()), [])
    assert fingerprint(deep) != fingerprint(deep)


def walk(scenario, time_limit):
    around = [(0, 0), (1, 0), (1, 1), (1, 2), (0, 2)]
    return [around if scenario.walls[0, 1] else [(0, 0), (0, 1), (0, 2)]]


def dawdle(scenario, time_limit):
    return [[(0, 0), *walk(scenario, time_limit)[0]]]


def swept(search):
    (row,) = jaxsim.sweep("sweep.toml", {"mine": jaxsim.planner(search)}, out="out.csv")
    with open("out.csv", newline="") as file:
        assert [saved["inputs"] for saved in csv.DictReader(file)] == [row["inputs"]]
    return row


def test_a_sweep_plays_again_what_has_changed_and_keeps_the_old_rows_aside():
    assert swept(walk)["sum_of_costs"] == 2
    saved = Path("out.csv").read_bytes()
    write_map("...", "...", end="\r\n")
    swept(walk)
    assert Path("out.csv").read_bytes() == saved
    write_map(".@.", "...")
    assert [swept(search)["sum_of_costs"] for search in (walk, dawdle)] == [4, 5]
    with open("out-replaced.csv", newline="") as file:
        assert [row["sum_of_costs"] for row in csv.DictReader(file)] == ["2", "4"]


def test_a_crash_is_told_apart_and_a_program_is_known_by_its_files():
    program = Path("mine.py")
    command = [sys.executable, "mine.py", "{plan}"]
    program.write_text("print('x' * 50_000_000); print('the cause'); raise SystemExit(3)")
    row = swept(command)
    assert (row["status"], row["reason"][-11:]) == ("crashed", "'the cause'")
    for cells, cost in ("(0,0)->(0,1)->(0,2)->", 2), ("(0,0)->(0,0)->(0,1)->(0,2)->", 3):
        program.write_text(f"import sys; open(sys.argv[1], 'w').write('Agent 0: {cells}')")
        assert swept(command)["sum_of_costs"] == cost


def test_a_text_file_counts_if_it_is_read_and_not_if_it_is_a_log():
    Path("mine.py").write_text(
        "import sys; _, cells, log, plan = sys.argv; open(log, 'a').write('ran;')\n"
        "open(plan, 'w').write('Agent 0: ' + open(cells).read())"
    )
    command = [sys.executable, "mine.py", "cells.txt", "runs.csv", "{plan}"]
    for cells, cost in ("(0,0)->(0,1)->(0,2)->", 2), ("(0,0)->(0,0)->(0,1)->(0,2)->", 3):
        Path("cells.txt").write_text(cells)
        assert [swept(command)["sum_of_costs"] for _ in range(2)] == [cost, cost]
    assert Path("runs.csv").read_text() == "ran;ran;"


def test_a_value_that_compiled_code_reads_is_played_as_it_is_now(monkeypatch):
    """As in a notebook, where a constant is edited between two calls."""
    action, pay, releases, release = WAIT, 1.0, [], compilations._release
    monkeypatch.setattr(compilations, "_release", lambda: releases.append(release()))

    def go(key, obs):
        return jnp.full(1, action)

    class Paid(Pathfinding):
        def reward(self, before, actions, after, params):
            return jnp.full(1, pay)

    jaxsim.register("Paid-v0", Paid)
    hall = jaxsim.Scenario.create(size=(1, 2), starts=[(0, 0)], goals=[(0, 1)])
    task = jaxsim.make("Paid-v0", scenarios=hall, max_steps=1, observation="none")

    def played():
        (row,) = jaxsim.evaluate(task, go, episodes=1)
        return row["arrived"], row["return"], len(releases)

    assert played() == played() == (0, 1, 0)
    action = RIGHT
    assert played() == (1, 1, 1)
    pay = 2.0
    assert played() == (1, 2, 2)


def test_a_row_of_an_earlier_release_holds_until_its_map_is_edited():
    swept(walk)
    lines = [line.rsplit(",", 2)[0] for line in Path("out.csv").read_text().splitlines()]
    Path("out.csv").write_text("\n".join([*lines, ""]))
    mine = {"mine": jaxsim.planner(walk)}
    assert jaxsim.sweep("sweep.toml", mine, out="out.csv")[0]["inputs"] == ""
    os.utime("out.csv", (0, 0))
    write_map(".@.", "...")
    assert swept(walk)["sum_of_costs"] == 4


def test_only_a_file_of_its_own_kind_is_replaced():
    swept(walk)
    Path("mine.csv").write_text("a,b\n1,2\n")
    Image.new("L", (3, 2)).save("floor.png")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    task = jaxsim.make("Pathfinding-v0", size=4, num_agents=2)
    for outputs in {"out": "out.csv"}, {"out": "mine.csv"}, {"plot": "floor.png"}:
        with pytest.raises(ValueError, match="would be lost"):
            jaxsim.evaluate(task, "random", **outputs)
    with pytest.raises(ValueError, match="floor.png: it is not a plot"):
        jaxsim.sweep("sweep.toml", out="floor.csv")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_group_is_no_policy_twice():
    task = jaxsim.make("Pathfinding-v0", size=4, num_agents=2)
    costs = np.ones((4, 4, 5), int)
    with pytest.raises(ValueError, match="are the same policy"):
        jaxsim.evaluate(task, {"seeds": [Pibt(costs), Pibt(costs.copy())]})
