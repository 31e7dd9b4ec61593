"""What the solver and the planners reach with a fixed effort, which is the same on any machine.

Each bound lies just beyond today's figure, so that losing a heuristic fails a test.
"""

import numpy as np
import pytest

import jaxsim
from benchmarks.check_accelerator import scenario
from jaxsim.policies import Greedy, Lookahead, Pibt, Shielded
from tests.helpers import key


def played(policy, episodes, id="Pathfinding-v0", **options):
    task = jaxsim.make(id, observation="none", **options)
    (row,) = jaxsim.evaluate(task, policy, episodes=episodes)
    assert row["collisions"] == 0
    return row


CROWD = {"size": 18, "density": 0.25, "num_agents": 48, "max_steps": 128}


def test_pibt_brings_crowds_to_their_goals():
    row = played(Pibt(), 512, **CROWD)
    assert row["success"] >= 0.958
    assert row["sum_of_costs"] <= 1100


def test_a_shield_brings_greedy_crowds_to_their_goals():
    row = played(Shielded(Greedy()), 128, **CROWD)
    assert row["success"] >= 0.96
    assert row["sum_of_costs"] <= 1345


def test_lookahead_keeps_open_and_packed_floors_flowing():
    """These bounds are wider, since its search has floats that a machine may round its own way."""
    options = {"size": 20, "density": 0.2, "num_agents": 260, "max_steps": 200}
    env, params = jaxsim.make("Fleet-v0", observation="none", **options)
    cases = {count: (env, params.replace(num_active=count)) for count in (70, 260)}
    sparse, packed = jaxsim.evaluate(cases, Lookahead(rounds=3), episodes=2)
    assert sparse["collisions"] == packed["collisions"] == 0
    assert sparse["throughput"] >= 3.0
    assert packed["throughput"] >= 4.3


@pytest.mark.parametrize(("iterations", "cost"), [(40, 5080), (400, 4990)])
def test_the_solver_improves_its_first_plan(iterations, cost):
    """The short search gains by merging plans, and the long one by annealing."""
    plan = jaxsim.solve(scenario(32, agents=200), max_iterations=iterations)
    assert plan.history[0][1] <= 7300
    assert plan.sum_of_costs <= cost


@pytest.mark.parametrize(
    ("id", "size", "policy"),
    [
        ("Pathfinding-v0", 8, Lookahead(rounds=1)),
        ("Pathfinding-v0", 8, Pibt("lanes")),
        ("Pathfinding-v0", (1, 3), Pibt()),
        ("Pathfinding-v0", (3, 1), Shielded(Greedy())),
        ("Fleet-v0", (1, 3), Pibt("traffic")),
        ("Fleet-v0", (3, 1), Lookahead(window=2, rounds=1)),
    ],
)
def test_planners_with_axes_of_length_one(id, size, policy):
    """These are here because XLA aborted on them only under its default flags."""
    env, params = jaxsim.make(id, size=size, num_agents=1, layout="empty", observation="none")
    batch = jaxsim.Batch(env, 1)
    _, paid = jaxsim.rollout(key(), batch, policy, params, 16, lambda state, ts: ts.reward)
    assert paid.sum() >= 1


@pytest.mark.parametrize("end", [(0, 2), (2, 0), (0, 0)])
def test_the_solver_improves_plans_with_axes_of_length_one(end):
    lone = jaxsim.Scenario.create(size=np.add(end, 1), starts=[(0, 0)], goals=[end])
    dawdling = np.multiply.outer([0, 0, 0, 1, 2], [end]) // 2
    for initial in (None, dawdling):
        assert jaxsim.solve(lone, max_iterations=3, initial=initial).sum_of_costs == sum(end)
