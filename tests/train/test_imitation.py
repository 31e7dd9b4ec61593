import shutil
from pathlib import Path
from types import SimpleNamespace

import jax
import numpy as np
import pytest

import jaxsim
from jaxsim.policies import Greedy
from jaxsim.train import train
from jaxsim.train.imitation import Imitation, Settings
from jaxsim.train.pathfinding import rivals
from jaxsim.train.runner import training
from jaxsim.train.runner.table import table_from

from . import tiny

IMITATION = tiny.TRAIN | {"algorithm": "imitation", "learning_rate": 0.03, "eval_every": 0}


def mean(rows, name):
    return np.mean([row[name] for row in rows])


def test_a_learner_that_drives_learns_the_experts_labels_and_resumes_exactly(tmp_path):
    settings = IMITATION | {"expert": Greedy(), "learner_share": 1, "memory": 8, "updates": 20}
    train(*tiny.task(), tmp_path / "whole", **settings)
    rows = tiny.metrics_of(tmp_path / "whole")
    assert jaxsim.evaluate(tiny.task(), tmp_path / "whole", episodes=16)[0]["return"] > 0.9
    assert mean(rows[-3:], "cross_entropy") < rows[0]["cross_entropy"] / 2

    out, table = tmp_path / "broken", table_from(settings)
    with pytest.raises(tiny.Killed):
        training.run_training(*tiny.task(), table, out, save_seconds=0, on_update=tiny.killed_at(1))
    with pytest.raises(ValueError, match="whose expert is .*Greedy.* and not 'pibt'"):
        train(*tiny.task(), out, **settings | {"expert": "pibt"})
    train(*tiny.task(), out, **settings)
    np.testing.assert_array_equal(tiny.weights_of(out), tiny.weights_of(tmp_path / "whole"))


def test_the_solver_teaches_robots_that_turn_and_vanish(tmp_path):
    options = {"size": 4, "num_agents": 5, "layout": "empty", "observation": "vector"}
    world = jaxsim.make("Fleet-v0", on_goal="vanish", max_steps=32, **options)
    train(*world, tmp_path, **IMITATION | {"expert": "solve", "rollout_steps": 32, "updates": 1})
    (row,) = tiny.metrics_of(tmp_path)
    assert (row["metrics"]["success"], row["metrics"]["collisions"]) == (1, 0)


def test_the_solver_finishes_what_the_learner_began_and_its_plans_repeat(tmp_path):
    solver = {"expert": "solve", "solve_iterations": 2, "learner_share": 0.5}
    settings = IMITATION | solver | {"worlds": 4, "updates": 3}
    world = tiny.task(num_agents=4, num_active=3, max_steps=24)
    train(*world, tmp_path / "whole", **settings)
    rows = tiny.metrics_of(tmp_path / "whole")
    assert {row["metrics"]["success"] for row in rows} == {1}
    # The learner's steps count toward the costs, but are no samples.
    assert 0 < rows[-1]["agent_steps"] < sum(4 * row["metrics"]["sum_of_costs"] for row in rows)

    out, table = tmp_path / "broken", table_from(settings)
    with pytest.raises(tiny.Killed):
        training.run_training(*world, table, out, save_seconds=0, on_update=tiny.killed_at(1))
    train(*world, out, **settings)
    np.testing.assert_array_equal(tiny.weights_of(out), tiny.weights_of(tmp_path / "whole"))


@pytest.mark.parametrize(
    ("keys", "share", "steps"),
    [
        ({"learner_steps": 3}, 1, 3),
        ({"learner_share": 0.25, "for_shield": True, "memory": 2}, 0.25, 2),
    ],
)
def test_the_expert_takes_over_where_the_learner_has_got_to(keys, share, steps):
    env, params = tiny.task(on_goal="stay", observation="guided")
    keys = IMITATION | keys | {"expert": "greedy", "worlds": 256}
    imitation, key = training.make_algorithm(env, table_from(keys)), jax.random.key(0)

    def play(key):
        actor = imitation.actor.init(key, imitation.actor._blank_inputs())
        return imitation.play(key, {"actor": actor}, imitation.reset(key, params), params)[0]

    devices = jax.random.split(key, len(imitation.devices))
    worlds = jax.jit(jax.vmap(play, axis_name="devices"))(devices)
    times = np.asarray(worlds.start[0].time)
    assert set(times.ravel()) | {0} == {0, steps}
    assert (times > 0).mean() == pytest.approx(share, abs=0.08)
    if worlds.memory is not None:
        np.testing.assert_array_equal(worlds.memory.any(axis=(2, 3)), times > 0)


def test_a_stored_run_that_kept_no_episodes_of_the_learners_is_extended(tmp_path):
    """It also names its expert by a module that has another name now."""
    out = shutil.copytree(Path(__file__).parents[1] / "stored/v2/imitation", tmp_path / "run")
    keys = {"expert": Greedy(), "learner_share": 0.5, "reuse": 2, "worlds": 4, "hidden": [4]}
    for updates in 3, 4:
        train(*tiny.task(), out, **IMITATION | keys | {"updates": updates})
    assert [row["update"] for row in tiny.metrics_of(out)] == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("expert", "id", "options", "message"),
    [
        ("solve", "Pathfinding-v0", {"on_goal": "next"}, "one goal each"),
        ("pibt", "Tag-v0", {}, "needs a task whose agents have goals"),
    ],
)
def test_an_expert_refuses_a_task_before_a_folder_is_made(tmp_path, expert, id, options, message):
    world = jaxsim.make(id, size=4, num_agents=2, layout="empty", **options)
    with pytest.raises(ValueError, match=message):
        train(*world, tmp_path / "run", **IMITATION, expert=expert)
    assert not (tmp_path / "run").exists()


def test_the_logits_that_fit_the_labels_are_the_policys_times_the_temperature():
    class Fixed(Imitation):
        actor = SimpleNamespace(run=lambda *args: (None, 2 * np.log([[1, 3, 9]] * 3)))

        def inputs(self, weights, obs, leading):
            return None

    imitation = Fixed(tiny.task()[0], Settings(expert="solve", temperature=0.5), ())
    # The second label is masked, and the third agent is inactive.
    samples = None, np.array([1, 1, 0], bool), np.array([[1, 1, 0]] * 3, bool), np.array([1, 2, 1])
    _, terms = jax.jit(imitation.loss)({"actor": None}, samples)
    np.testing.assert_allclose(terms, [-np.log(3 / 4), 1], rtol=1e-5)


def test_for_a_shield_a_label_has_no_rival_that_others_ruled_out_and_a_detour_has_none():
    starts, goals = [(0, 0), (0, 1), (1, 1), (3, 3)], [(0, 3), (0, 1), (3, 1), (3, 0)]
    scenario = jaxsim.Scenario.create(size=4, starts=starts, goals=goals)
    env, params = jaxsim.make("Pathfinding-v0", scenarios=scenario, observation="guided")
    state, _ = jax.jit(env.reset)(jax.random.key(0), params)
    # Agent 0 pushes 1 off its goal, and 1 follows 2. Agent 3 waits although its way is free.
    found = jax.jit(rivals, static_argnums=0)(env, state, np.array([4, 2, 2, 0]))
    assert found.astype(int).tolist() == [
        # wait up down left right
        [1, 1, 1, 1, 1],
        [0, 1, 1, 0, 1],
        [0, 0, 1, 1, 1],
        [1, 0, 0, 0, 0],
    ]


def test_training_for_a_shield_needs_directions(tmp_path):
    with pytest.raises(ValueError, match='for_shield needs .* "guided"'):
        train(*tiny.task(), tmp_path, **IMITATION, expert="greedy", for_shield=True)


def test_a_run_tells_experts_apart_by_their_options():
    costs = np.ones((40, 40, 5), int)
    tables = [{"name": "pibt", "costs": each} for each in ("lanes", costs, costs.copy())]
    tables[2]["costs"][20, 20] = 2
    names = [table_from(IMITATION | {"expert": each}).stored()["expert"] for each in tables]
    assert names[0] == tables[0]
    assert names[1] != names[2]
