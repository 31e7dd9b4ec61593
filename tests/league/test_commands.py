"""`run`, `validate` and `view` with `--league`, and a floor plan of one's own."""

import json
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest

import jaxsim
from jaxsim.render import Recording, to_text

from ..cli.conftest import command  # noqa: F401
from .problems import Scripted, write_problem, write_result

LEAGUE = "--league", "tiny.json"


@pytest.fixture
def jaxsim_(command):  # noqa: F811
    write_problem()
    return command


def test_a_run_is_saved_validated_and_viewed(jaxsim_):
    outputs = "--league-out", "out.json", "--record", "out.rec"
    status, out, _ = jaxsim_("run", *LEAGUE, "--steps", 300, *outputs, "--json")
    report, saved = json.loads(out), json.loads(Path("out.json").read_text())
    assert status == 0
    assert report["tasks"] == saved["numTaskFinished"] > 0
    assert report["metrics"]["invalid_steps"] == len(saved["errors"]) > 0
    assert report["seconds_per_step"] == pytest.approx(np.mean(saved["plannerTimes"]), abs=1e-6)

    status, out, err = jaxsim_("validate", "out.json", *LEAGUE, "--json")
    checked = json.loads(out)
    assert (status, err, checked["tasks"], checked["fault"]) == (0, "", report["tasks"], None)
    assert jaxsim.play_league("tiny.json", "random", 300).tasks == report["tasks"]

    for name, world in (("a", LEAGUE), ("b", ("--map", "tiny.map"))):
        assert jaxsim_("view", "out.json", *world, "--step", -1, "--out", f"{name}.png")[0] == 0
    assert Path("a.png").read_bytes() == Path("b.png").read_bytes()
    assert len(Recording.load("out.rec")) == 301


def test_a_shield_keeps_a_random_team_going(jaxsim_):
    assert jaxsim.play_league("tiny.json", "random", 100, progress=False).faults
    assert not jaxsim.play_league("tiny.json", "random", 100, shield=True).faults
    with pytest.raises(ValueError, match="one goal each"):
        jaxsim.play_league("tiny.json", "solve", 100)


def test_the_env_stops_the_team_exactly_when_the_referee_does(tmp_path):
    """The last robot is walled in, and turns whenever the policy sees that a task was finished."""

    class Telling(Scripted):
        def act(self, key, carry, state, ts, params):
            told = jnp.where(state.goals_reached.sum() % 2 == 1, 2, 0)
            return carry, carry[state.time].at[-1].set(told)

    rows, starts = ("...@.", ".@.@@", "...@@"), (0, 2, 10, 12, 4)
    problem = write_problem(tmp_path, rows, starts, tasks=(1, 5, 7, 11, 0, 2, 10))
    script = np.random.default_rng(0).integers(0, 4, (1000, 5))
    result = jaxsim.play_league(problem, Telling(script), len(script))
    assert {fault.kind for fault in result.faults} == {"off_map", "wall", "collision", "swap"}
    finished = np.cumsum([(scene.events == 0).sum() for scene in Recording.from_league(result)])
    assert finished[-1] == result.tasks >= 5
    assert (result.actions[:, -1] == 2 * (finished[:-1] % 2)).all()


def test_validate_counts_for_itself(jaxsim_):
    write_result(numTaskFinished=99)
    status, out, _ = jaxsim_("validate", "result.json", *LEAGUE)
    assert (status, out) == (1, "False: it claims 99 tasks, but its actions finish 6.\n")

    write_result(paths=("F,F,R,F", "F,C,F,W"), AllValid="Yes", errors=[])
    status, out, _ = jaxsim_("validate", "result.json", *LEAGUE, "--json")
    fault = {"kind": "wall", "time": 3, "agents": [1], "cell": [1, 1]}
    assert (status, json.loads(out)["tasks"], json.loads(out)["fault"]) == (1, 5, fault)
    stopped = Recording.from_league(jaxsim.check_league("tiny.json", "result.json"))[3]
    assert to_text(stopped) == ". . A>.\n. # a .\n. B!. ."


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (("run", *LEAGUE), "needs --steps"),
        (("run", *LEAGUE, "--steps", 1, "--worlds", 2), "one world of Fleet-v0"),
        (("run", *LEAGUE, "--steps", 1, "--agents", 1), "leave them out"),
        (("run", *LEAGUE, "--steps", 1, "--league-out", "tiny.tasks"), "overwrite the input"),
        (("run", *LEAGUE, "--steps", 10**9, "--record", "a.rec"), "record fewer steps"),
        (("run", "--league-out", "out.json"), "give it with --league"),
        (("run", "--league", "gone.json", "--steps", 1), "gone.json: cannot be read"),
        (("validate", "result.json"), "needs --league"),
        (("validate", "tiny.map", *LEAGUE), "tiny.map: not valid JSON"),
        (("validate", "tiny.json", "--league", "result.json"), "not a problem of the League"),
        (("view", "result.json", "--out", "a.png"), "either --league or --map"),
    ],
)
def test_bad_flags(jaxsim_, args, message):
    write_result()
    status, _, err = jaxsim_(*args)
    assert (status, message in err) == (2, True), err


def test_a_config_takes_zones_from_the_letters_of_its_map(jaxsim_):
    write_problem(rows=("SS.E", ".@..", "...E"))
    config = 'version = 1\n[env]\nid = "Fleet-v0"\nmap = "tiny.map"\nnum_agents = 2\n'
    Path("job.toml").write_text(config + 'start_cells = "S"\ngoal_cells = "E"\n')
    _, params = jaxsim.load_env("job.toml")
    assert np.argwhere(params.start_cells).tolist() == [[0, 0], [0, 1]]
    assert np.argwhere(params.goal_cells).tolist() == [[0, 3], [2, 3]]
    for letters, message in (("G", "the map has no G"), ("@", "passable letters")):
        Path("job.toml").write_text(config + f'goal_cells = "{letters}"\n')
        with pytest.raises(ValueError, match=f"job.toml, line 6: goal_cells: .*{message}"):
            jaxsim.load_env("job.toml")
