"""`load_env`, `evaluate` and `sweep`. The tests of the commands cover what the two share."""

import csv
import json
import logging
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsim
from jaxsim.adapters import to_gymnasium
from jaxsim.policies import Shielded
from jaxsim.policies.built_in import BUILT_IN
from jaxsim.policies.sources import members_of
from jaxsim.policy import Stateless
from jaxsim.trials.lineup import Lineup
from tests.cli.conftest import command  # noqa: F401
from tests.helpers import LEFT, RIGHT, WAIT

ENV = """version = 1
[env]
on_goal = "vanish"
max_steps = 4
step_reward = -1
"""
HALL = 'map = "hall.map"\nscen = "hall.scen"\n'
SWEEP = '[sweep]\nmaps = ["hall.map"]\nscens = ["hall.scen"]\nagents = [2]\n'


class Always(Stateless):
    """One compilation serves every action."""

    action: jax.Array = WAIT
    observation_options = {"observation": "none"}

    def act(self, key, carry, state, ts, params):
        assert ts.obs.size == 0
        return carry, jnp.full(len(ts.obs), self.action, jnp.int32)


def always(action):
    return Always(np.array(action))


@pytest.fixture(autouse=True)
def files(command, monkeypatch):  # noqa: F811
    """Two agents on a hall of 5 cells, each 2 cells to the left of its goal."""
    monkeypatch.setitem(BUILT_IN, "always", lambda action=WAIT: always(action))
    Path("job").mkdir()
    Path("job/hall.map").write_text("type octile\nheight 1\nwidth 5\nmap\n.....\n")
    lines = (f"0 hall.map 5 1 {start} 0 {start + 2} 0 2\n" for start in (0, 1))
    Path("job/hall.scen").write_text("version 1\n" + "".join(lines))


def write(text):
    Path("job/job.toml").write_text(ENV + text)
    return "job/job.toml"


def test_load_env_resolves_paths_and_takes_overrides():
    env, params = jaxsim.load_env(write(HALL), max_steps=9)
    assert (env.size, env.num_agents, env.on_goal, params.max_steps) == ((1, 5), 2, "vanish", 9)
    assert jaxsim.load_env(write('layout = ["maze", "rooms"]'))[0].layout == ("maze", "rooms")
    with pytest.raises(ValueError, match="line 6: unknown option .* 'sise'"):
        jaxsim.load_env(write("sise = 3"))


def test_a_group_has_one_row_whose_interval_is_over_its_members():
    right, wait = always(RIGHT), always(WAIT)
    policies = {"one": right, "group": [right, lambda key, obs: np.full(2, RIGHT), wait]}
    one, group = rows = jaxsim.evaluate(write(HALL), policies, episodes=1, out="out.csv")
    assert (one["seeds"], one["sum_of_costs"], one["sum_of_costs_low"]) == (1, 4, None)
    assert one["team_return"] == 2 * one["return"]
    assert (group["policy"], group["seeds"], group["success"]) == ("group", 3, 2 / 3)
    # Student's t for the means 1, 1 and 0 has the standard error 1/3.
    assert group["success_high"] == pytest.approx((2 + 4.3027) / 3, abs=1e-4)
    as_text = [{k: "" if v is None else str(v) for k, v in row.items()} for row in rows]
    assert list(csv.DictReader(Path("out.csv").read_text().splitlines())) == as_text

    task = jaxsim.load_env(write(HALL), observation="none")
    again = jaxsim.evaluate({"job": task}, policies, episodes=1)
    assert [row | {"inputs": ""} for row in again] == [row | {"inputs": ""} for row in rows]
    with pytest.warns(UserWarning, match="the policy Always chose actions out of range"):
        assert jaxsim.evaluate(task, always(9), episodes=1)[0]["case"] == "Pathfinding-v0"


def test_a_config_names_policies_with_options_and_groups(command):  # noqa: F811
    np.save("job/right.npy", RIGHT)
    config = write(
        f"""{HALL}[eval]
        episodes = 1
        [eval.policies]
        right = {{name = "always", action = "right.npy"}}
        both = ["always", {{name = "always", action = {RIGHT}}}]"""
    )
    results = json.loads(command("eval", config, "--json")[1])["results"]
    found = [
        (each["policy"], each["seeds"], each["metrics"]["arrived"]["mean"]) for each in results
    ]
    assert found == [("right", 1, 1), ("both", 2, 0.5)]
    assert "both (2 seeds)" in command("eval", config)[1]


def test_a_shield_forwards_the_observation_and_prevents_conflicts(command):  # noqa: F811
    config = write(f'{HALL}[run]\nworlds = 1\npolicy = {{name = "always", action = {LEFT}}}')
    plain, shielded = (
        json.loads(command("run", config, "--json", *flags)[1]) for flags in ([], ["--shield"])
    )
    assert (plain["policy"], plain["shield"]) == ("always(action=3)", False)
    assert shielded["shield"]
    assert (plain["metrics"]["collisions"], shielded["metrics"]["collisions"]) == (4, 0)
    assert jaxsim.evaluate(config, always(LEFT), episodes=1, shield=True)[0]["collisions"] == 0
    assert isinstance(Lineup({"name": "always", "shield": True}).only()[1], Shielded)


def test_a_shielded_sweep_has_rows_of_its_own(command):  # noqa: F811
    config = write(f'{SWEEP}policies = [{{name = "always", action = {LEFT}}}]')
    for flags in ([], ["--shield"]):
        assert json.loads(command("sweep", config, "--out", "o.csv", "--json", *flags)[1])["new"]
    plain, shielded = (jaxsim.sweep(config, shield=each, out="o.csv")[0] for each in (False, True))
    assert (plain["collisions"], shielded["collisions"]) == (4, 0)
    assert "shield=true" in shielded["settings"]


def test_solve_plays_wherever_a_policy_does_and_waits_for_agents_that_are_held_up(command):  # noqa: F811
    walls = np.array([[0, 0, 0], [1, 0, 1]])
    tee = jaxsim.Scenario.create(walls=walls, starts=[(0, 0), (0, 2)], goals=[(0, 2), (0, 0)])
    options = {"scenarios": tee, "max_steps": 64, "observation": "none", "num_agents": 3}
    env, params = jaxsim.make("Pathfinding-v0", **options)
    cases = {"on time": (env, params), "late": (env, params.replace(delay_probability=0.3))}
    solver = {"name": "solve", "max_iterations": 4}
    on_time, late = jaxsim.evaluate(cases, [solver], episodes=4, shield=True)
    assert (on_time["policy"], on_time["collisions"]) == ("solve(max_iterations=4)", 0)
    assert on_time["sum_of_costs"] == jaxsim.solve(tee).sum_of_costs < late["sum_of_costs"]
    assert on_time["success"] == late["success"] == 1

    config = write(f'{HALL}[run]\nworlds = 1\npolicy = "solve"')
    assert json.loads(command("run", config, "--json")[1])["metrics"]["sum_of_costs"] == 4
    (row,) = jaxsim.sweep(write(SWEEP), [solver])
    assert (row["settings"], row["sum_of_costs"]) == ("max_iterations=4 on_goal=vanish", 4)


def test_solve_refuses_what_it_cannot_plan():
    env, params = jaxsim.load_env(write(HALL), on_goal="stay")
    with pytest.raises(ValueError, match="compiled code cannot play it"):
        jaxsim.rollout(jax.random.key(0), jaxsim.Batch(env, 1), "solve", params, 1)
    with pytest.raises(ValueError, match="one goal each"):
        jaxsim.evaluate(write(HALL), "solve", on_goal="next")
    with pytest.raises(ValueError, match="time_limit must be at least 0"):
        jaxsim.evaluate(write(HALL), [{"name": "solve", "time_limit": -1}])


def test_the_rows_before_a_failure_are_saved():
    def broken(obs):
        raise RuntimeError("out of order")

    policies = {"good": always(RIGHT), "bad": jaxsim.host_policy(broken)}
    with pytest.raises(ValueError, match="the policy bad failed .* out of order"):
        jaxsim.evaluate(write(HALL), policies, episodes=1, out="out.csv")
    (row,) = csv.DictReader(Path("out.csv").read_text().splitlines())
    assert (row["policy"], row["success"]) == ("good", "1.0")


def test_an_evaluation_is_plotted_by_its_agents():
    config = write(HALL + "[eval.cases.hall]\nnum_active = [1, 2]\n")
    rows = jaxsim.evaluate(config, {"$right": always(RIGHT)}, episodes=2, plot="plot.png")
    assert [row["agents"] for row in rows] == [1, 2]
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")
    for path, message in (("plot.pdf", "must name a .png"), ("gone/plot.png", "cannot be written")):
        with pytest.raises(ValueError, match=message):
            jaxsim.evaluate(config, "always", plot=path)


def test_a_sweep_refuses_stations():
    with pytest.raises(ValueError, match="line 6: a sweep plays .scen files"):
        jaxsim.sweep(write(f'goal_cells = "E"\n{SWEEP}'))


def test_a_folder_of_seeds_is_a_group():
    for name in ("seed-10", "seed-2", "seed-notes"):
        Path("runs", name).mkdir(parents=True)
    assert members_of(Path("runs")) == ["runs/seed-2", "runs/seed-10"]
    with pytest.raises(ValueError, match="group of 2 policies; name one .* runs/seed-2"):
        Lineup("runs").only()


def test_a_sweep_of_objects_gives_numbers_and_resumes():
    config, policies = write(SWEEP), {"mine": [always(RIGHT), always(WAIT)]}
    first, second = rows = jaxsim.sweep(config, policies, out="out.csv")
    assert (first["agents"], first["status"], first["sum_of_costs"]) == (2, "solved", 4)
    assert (second["policy"], second["arrived"], second["throughput"]) == ("mine", 0.0, None)
    assert (first["cpu_seconds"] > 0, first["first_plan_seconds"]) == (True, None)
    assert jaxsim.sweep(config, policies, out="out.csv") == rows  # with the same `seconds`

    for action, status in [(RIGHT, "solved"), (WAIT, "unsolved")]:
        config = write(SWEEP + f'policies.mine = {{name = "always", action = {action}}}')
        assert [row["status"] for row in jaxsim.sweep(config, out="out.csv")] == [status]
    assert [row["status"] for row in jaxsim.sweep(config)] == ["unsolved"]


@pytest.mark.parametrize(
    ("policies", "message"),
    [
        ('[{name = "always", acton = 1}]', "line 7: unknown option of always 'acton'. Did you"),
        ("[{action = 1}]", "line 7: a policy's table needs a name"),
        ('[{name = "always", shield = "no"}]', "line 7: shield must be true or false"),
        ('[{name = "alway", action = 1}]', "line 7: only a built-in .* Did you mean 'always'"),
        ('[{name = "always", action = "none.npy"}]', "line 7: .*none.npy: cannot be read"),
        ('[{name = "always", action = "pickle.npy"}]', "line 7: .*not a whole array of numbers"),
        ("{a = []}", "line 7: a group of policies cannot be empty"),
        ("[3]", "line 7: policies cannot be"),
    ],
)
def test_bad_policies_in_a_config(policies, message):
    np.save("job/pickle.npy", np.array([{}]))
    with pytest.raises(ValueError, match=message):
        jaxsim.evaluate(write(f"[eval]\npolicies = {policies}"))
    with pytest.raises(ValueError, match=message):
        jaxsim.sweep(write(f"[sweep]\npolicies = {policies}"))


def test_bad_arguments():
    task = jaxsim.load_env(write(HALL))
    for args, options, message in [
        ((task[0],), {}, "a suite is a config's path, a pair"),
        ((task, []), {}, "there are no policies"),
        ((task, [always(1), always(2)]), {}, "two policies would be called Always"),
        ((task, Always), {}, "Always is a class"),
        ((task, {"mine": always(1)}), {}, "the policy mine needs another observation"),
        ((write('observation = "vector"'), "always"), {}, "not observation = 'none'"),
        ((task,), {"episodes": 0}, "episodes"),
        ((task,), {"max_steps": 3}, "give it to jaxsim.make"),
    ]:
        with pytest.raises(ValueError, match=message):
            jaxsim.evaluate(*args, **options)


def test_one_policy_with_options_is_no_dict_of_policies():
    task = jaxsim.make("Pathfinding-v0", size=4, num_agents=2)
    with pytest.raises(ValueError, match="window must be at most 30"):
        jaxsim.evaluate(task, {"name": "lookahead", "window": 99})
    with pytest.raises(ValueError, match=r"unknown costs 'costs.csv'.*\.npy"):
        jaxsim.evaluate(task, {"name": "pibt", "costs": "costs.csv"})


def test_an_evaluation_leaves_jaxs_log_as_it_was():
    jaxsim.evaluate(jaxsim.make("Pathfinding-v0", size=4, num_agents=2), "random", episodes=1)
    assert not logging.getLogger("jax._src.callback").disabled


@pytest.mark.parametrize(
    ("id", "needed"),
    [
        ("Foraging-6x6-2p-1f-v2", {"observation": "partial", "view_radius": 2}),
        ("rware-tiny-4ag-v2", {"view_radius": 3}),
    ],
)
def test_no_policy_changes_a_preset(id, needed):
    Path("preset.toml").write_text(f'version = 1\n[env]\nid = "{id}"')
    with pytest.raises(ValueError, match="needs another observation"):
        jaxsim.evaluate("preset.toml", jaxsim.host_policy(len, observation_options=needed))


def test_the_other_agents_of_an_adapter_get_the_observation_that_they_need():
    blind = jaxsim.host_policy(len, observation_options={"observation": "none"})
    with pytest.raises(ValueError, match="needs another observation"):
        to_gymnasium(*jaxsim.make("Pathfinding-v0"), control="one", policy=blind)
