"""One plan, played under delays."""

import jax
import numpy as np
import pytest

import jaxsim
from jaxsim import Batch, Outcome, Scenario, follow_plan, rollout, solve
from tests.helpers import key
from tests.search.test_solver import TEE, crowd, scenario


def posed(turns):
    world = crowd(0, 12)
    return world.replace(extras={"headings": 1 + np.arange(12) % 4}) if turns else world


@pytest.mark.parametrize(("task", "on_goal"), [("Pathfinding-v0", "stay"), ("Fleet-v0", "vanish")])
def test_every_draw_of_delays_ends_on_the_goals_and_none_costs_the_plan(task, on_goal):
    world = posed(task == "Fleet-v0")
    plan = solve(world, max_iterations=30, on_goal=on_goal)
    env, params = jaxsim.make(task, scenarios=world, on_goal=on_goal, observation="none")
    batch, policy, costs = Batch(env, 64, autoreset="off"), follow_plan(plan), []
    for chance in 0.0, 0.2:
        state, _ = rollout(key(), batch, policy, params.replace(delay_probability=chance), 120)
        metrics = jax.vmap(env.metrics)(state)
        assert metrics["success"].all()
        assert chance or not metrics["collisions"].any()
        costs.append(metrics["sum_of_costs"])
    assert plan.lower_bound <= costs[0].min() <= costs[0].max() <= plan.sum_of_costs
    assert costs[0].mean() < costs[1].mean() < 2.5 * costs[0].mean()


def test_an_agent_does_not_wait_for_one_whose_way_it_never_crosses():
    world = Scenario.create(size=(2, 6), starts=[(0, 0), (1, 0)], goals=[(0, 5), (1, 5)])
    env, params = jaxsim.make("Pathfinding-v0", scenarios=world, observation="none")
    slow = params.replace(delay_probability=0.5)
    _, outcomes = rollout(key(), Batch(env, 1), follow_plan(solve(world)), slow, 5, keep)
    assert (outcomes[:, 0, 0] != outcomes[:, 0, 1]).any()
    _, outcomes = rollout(
        key(), Batch(env, 1), follow_plan(solve(world).positions[1:]), slow, 5, keep
    )
    assert (outcomes == Outcome.INVALID).all()


def test_an_agent_that_a_delay_makes_vanish_leaves_the_others_in_their_order():
    # The second leaves its goal and follows the first along a row. The third then comes back.
    row = [(0, col) for col in range(4)]
    paths = row + row[-1:] * 5, [(1, 0), *row, *row[2::-1], (1, 0)], [(1, 3)] * 5 + row[::-1]
    plan = np.swapaxes(paths, 0, 1)
    world = Scenario.create(size=(2, 4), starts=plan[0], goals=plan[-1])
    env, params = jaxsim.make(
        "Pathfinding-v0", scenarios=world, on_goal="vanish", observation="none"
    )
    slow = params.replace(delay_probability=0.3)
    state, _ = rollout(key(), Batch(env, 64, autoreset="off"), follow_plan(plan), slow, 60)
    assert 0 < (state.costs[:, 1] == 0).mean() < 1
    assert jax.vmap(env.metrics)(state)["success"].all()


def keep(state, ts):
    return ts.outcome


def test_the_plan_of_a_padded_scenario_is_played_in_the_task_of_its_stack():
    full = crowd(0, 9)
    stack = jaxsim.stack_scenarios([full, full.replace(used=np.arange(9) < 7)])
    plan = solve(stack, max_iterations=3)[1]
    env, params = jaxsim.make("Pathfinding-v0", scenarios=stack, observation="none")
    batch = Batch(env, 2, autoreset="off")
    state, outcomes = rollout(key(), batch, follow_plan(plan), params, 30, keep, scenarios=stack)
    assert (outcomes[:, 0] == Outcome.INVALID).all()
    assert jax.vmap(env.metrics)(state)["success"].tolist() == [False, True]


def test_solve_as_a_player_reads_the_rules_from_the_task():
    world = posed(turns=True)
    task = jaxsim.make("Fleet-v0", scenarios=world, on_goal="vanish", observation="none")
    player = {"name": "solve", "max_iterations": 9, "objective": "makespan"}
    (row,) = jaxsim.evaluate(task, player, episodes=2)
    assert (row["success"], row["collisions"]) == (1, 0)


def test_a_plan_that_does_not_fit_is_refused():
    hall = scenario(TEE, [(0, 0), (0, 1)], [(0, 4), (0, 3)])
    plan = solve(hall, on_goal="vanish")
    for id, world, cause in [
        ("Pathfinding-v0", hall, "illegal in a task with on_goal='stay'"),
        ("Pathfinding-v0", crowd(0, 3), "for 2 agents, and the task has 3"),
        ("Fleet-v0", hall, "agents that step freely"),
    ]:
        with pytest.raises(ValueError, match=cause):
            jaxsim.evaluate(jaxsim.make(id, scenarios=world), follow_plan(plan), episodes=1)
    with pytest.raises(ValueError, match="illegal: at time 1, agent 0 has moved more"):
        follow_plan(plan.positions[::2])
    with pytest.raises(ValueError, match="at time 1, the plan has agent 0 off the map"):
        follow_plan([[(0, 0)], [(-1, -1)]])
