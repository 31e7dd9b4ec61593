import jax
import numpy as np
import pytest

from jaxsim import Scenario, check_plan, load_plan, make, save_plan, solve, stack_scenarios
from jaxsim.render import Recording
from jaxsim.runtime.devices import default_device
from jaxsim.search.solver.stages.first_plan import FirstPlan
from jaxsim.search.solver.stages.measuring import Measuring
from tests.helpers import play
from tests.search.reference import drawing, free_cells, least_makespan, least_sum_of_costs

# All of these have at most 16 agents, so one compilation serves the single scenarios.
TEE = drawing(".....", "##.##")


def scenario(walls, starts, goals):
    return Scenario.create(walls=walls, starts=starts, goals=goals)


def crowd(seed, count=16):
    walls = drawing("......", ".#..#.", "...#..", "#.....", "..#.#.")
    rng = np.random.default_rng(seed)
    return scenario(walls, *(rng.permutation(free_cells(walls))[:count] for _ in range(2)))


def test_two_agents_pass_each_other_at_a_junction():
    ends = [(0, 0), (0, 4)]
    plan = solve(scenario(TEE, ends, ends[::-1]), max_iterations=50)
    assert (plan.solved, plan.lower_bound, plan.sum_of_costs, plan.makespan) == (True, 8, 11, 6)
    assert plan.positions.shape == (7, 2, 2)


def test_small_puzzles_get_the_best_plan_or_a_proof_that_there_is_none():
    rng, verdicts = np.random.default_rng(0), []
    for walls in [TEE, drawing("...", ".#.", "..."), drawing("..##", "....")] * 5:
        cells = [
            list(map(tuple, rng.permutation(free_cells(walls))[:3].tolist())) for _ in range(2)
        ]
        plan, makespan = solve(scenario(walls, *cells), 10**6), least_makespan(walls, *cells)
        verdicts.append(plan.solved)
        if makespan is None:
            assert plan.reason.startswith("no plan exists")
        else:
            assert plan.sum_of_costs == least_sum_of_costs(walls, *cells)
            assert plan.makespan <= 2 * makespan
    assert set(verdicts) == {True, False}


def test_a_seed_repeats_and_more_runs_cost_less():
    short, again, other = (solve(crowd(0), seed=s, max_iterations=4) for s in (1, 1, 2))
    np.testing.assert_array_equal(short.positions, again.positions)
    assert short.positions.tolist() != other.positions.tolist()
    long = solve(crowd(0), seed=1, max_iterations=60)
    assert long.lower_bound <= long.sum_of_costs < short.sum_of_costs
    assert check_plan(crowd(0), long).sum_of_costs == long.sum_of_costs


def test_a_longer_round_gains_more():
    short, long = (solve(crowd(0), max_iterations=2, round_size=size) for size in (1, 512))
    assert long.sum_of_costs < short.sum_of_costs
    with pytest.raises(ValueError, match="round_size"):
        solve(crowd(0), max_iterations=2, round_size=0)


def test_a_plan_is_the_same_on_any_number_of_cores_and_devices(monkeypatch):
    devices, plans = jax.local_devices(), []
    for count in (4, 3, 1):
        monkeypatch.setattr(jax, "local_devices", lambda *_, count=count, **__: devices[:count])
        monkeypatch.setattr(
            "jaxsim.search.solver.stages.turns.num_cores", lambda count=count: count
        )
        plans.append(solve(crowd(0), seed=1, max_iterations=20).positions.tolist())
    assert len(plans[0]) > 1
    assert plans[0] == plans[1] == plans[2]


def test_an_accelerator_gets_two_workers_on_any_host_and_they_keep_the_default_device(monkeypatch):
    turns, advance = set(), FirstPlan.advance

    def spy(stage, turn):
        turns.add((turn.workers, *turn.map(lambda _: default_device(), [None])))
        return advance(stage, turn)

    monkeypatch.setattr(FirstPlan, "advance", spy)
    monkeypatch.setattr("jaxsim.search.solver.stages.turns.num_cores", lambda: 128)
    monkeypatch.setattr("jaxsim.search.solver.stages.turns.runs_on_cpu", lambda: False)
    with jax.default_device(jax.devices()[1]):
        assert solve(crowd(0), time_limit=1).solved
    assert turns == {(2, jax.devices()[1])}


def test_the_history_falls_and_the_actions_replay_the_plan():
    told = []
    plan = solve(crowd(0), max_iterations=20, on_gain=told.append)
    seconds, costs = zip(*plan.history, strict=True)
    assert (list(seconds), list(costs)) == (sorted(seconds), sorted(set(costs), reverse=True))
    assert costs[0] > costs[-1] == plan.sum_of_costs == told[-1]
    env, params = make("Pathfinding-v0", scenarios=crowd(0), observation="none")
    states = [state for state, _ in play(env, params, *plan.actions)]
    np.testing.assert_array_equal([state.positions for state in states], plan.positions)
    assert env.metrics(states[-1])["sum_of_costs"] == plan.sum_of_costs


def test_an_initial_plan_is_improved_and_never_made_worse():
    first = solve(crowd(0), max_iterations=1)
    dawdling = np.concatenate([first.positions[:1]] * 3 + [first.positions])
    plan = solve(crowd(0), max_iterations=20, initial=dawdling)
    assert plan.sum_of_costs < plan.history[0][1] == check_plan(crowd(0), dawdling).sum_of_costs
    hurried = solve(crowd(0), time_limit=0, initial=plan)
    np.testing.assert_array_equal(hurried.positions, plan.positions)
    with pytest.raises(ValueError, match="initial plan is illegal: at time 1"):
        solve(crowd(0), initial=first.positions[::3])
    with pytest.raises(ValueError, match="shape"):
        solve(crowd(0), initial=first.positions[:, :3])


def test_the_time_limit_holds_for_the_distances_too():
    plan = solve(crowd(0), time_limit=0)
    assert (plan.solved, plan.lower_bound, plan.history) == (False, -1, [])
    assert "limit" in plan.reason


def test_it_stops_at_the_lower_bound():
    plan = solve(scenario(TEE, [(0, 0), (1, 2)], [(0, 4), (1, 2)]), time_limit=10**6)
    assert (plan.sum_of_costs, plan.lower_bound) == (4, 4)
    resting = solve(scenario(TEE, [(0, 0)], [(0, 0)]), time_limit=0)
    assert (resting.solved, resting.makespan, resting.positions.shape) == (True, 0, (1, 1, 2))


def test_unsolved_instances_say_why():
    split = drawing("..#.")
    plan = solve(scenario(split, [(0, 0), (0, 1)], [(0, 0), (0, 3)]), time_limit=10**6)
    assert (plan.solved, plan.unreachable.tolist(), plan.lower_bound) == (False, [False, True], -1)
    assert "agent 1 " in plan.reason
    plan = solve(scenario(split, [(0, 0), (0, 1)], [(0, 1), (0, 1)]), time_limit=10**6)
    assert "agents 0 and 1 have the same goal" in plan.reason
    plan = solve(scenario(split, [(0, 0), (0, 1)], [(0, 1), (0, 0)]), time_limit=10**6)
    assert (plan.solved, plan.sum_of_costs, plan.lower_bound) == (False, -1, 2)
    assert "no plan exists" in plan.reason


def test_a_ragged_stack(tmp_path, monkeypatch):
    singles = [crowd(1, 9), scenario(drawing(".#."), [(0, 0)], [(0, 2)]), crowd(2, 1)]
    plans = solve(stack_scenarios(singles), max_iterations=4)
    assert plans.solved.tolist() == [True, False, True]
    assert plans.positions.shape == (3, plans.makespan.max() + 1, 9, 2)
    for index in (0, 2):
        used = plans[index].positions[:, : len(singles[index].starts)]
        assert check_plan(singles[index], used).sum_of_costs == plans.sum_of_costs[index]
    assert plans[1].unreachable[0]
    assert plans.actions.shape == (3, plans.makespan.max(), 9)
    assert [len(history) > 0 for history in plans.history] == [True, False, True]

    save_plan(tmp_path / "one.txt", plans[2])
    assert check_plan(singles[2], load_plan(tmp_path / "one.txt"))
    assert check_plan(singles[2], plans[2])
    further = solve(stack_scenarios(singles), max_iterations=4, initial=plans)
    assert further[0].history[0][1] == plans.sum_of_costs[0]

    # There is room for the directions of only one scenario at a time.
    monkeypatch.setattr("jaxsim.search.solver.stages.turns.available_memory", lambda: 1)
    in_turn = solve(stack_scenarios(singles), max_iterations=4)
    np.testing.assert_array_equal(in_turn.positions, plans.positions)


def test_bad_requests():
    with pytest.raises(ValueError, match="goals"):
        solve(Scenario.create(size=2, starts=[(0, 0)]))
    with pytest.raises(ValueError, match="both start"):
        solve(scenario(TEE, [(0, 0)] * 2, [(0, 1), (0, 2)]))
    with pytest.raises(ValueError, match="time_limit"):
        solve(crowd(0), time_limit=-1)


@pytest.mark.parametrize(
    ("part", "cause"),
    [
        ({"extras": {"headings": [3]}}, "headings"),
        ({"goals": [[(0, 2), (0, 0)]]}, "lists of goals"),
        ({"landmarks": [(0, 1)], "landmark_kinds": "solid"}, "solid or terminal landmarks"),
    ],
)
def test_what_a_plan_would_ignore_is_refused(part, cause):
    posed = Scenario.create(**{"size": (1, 3), "starts": [(0, 0)], "goals": [(0, 2)]} | part)
    straight = [[(0, 0)], [(0, 1)], [(0, 2)]]
    for consumer in (solve, check_plan, Recording.from_plan):
        with pytest.raises(ValueError, match=f"would ignore the scenario's .*{cause}"):
            consumer(posed) if consumer is solve else consumer(posed, straight)


def test_empty_and_unusual_requests():
    with pytest.raises(ValueError, match="no agent in use"):
        solve(crowd(0).replace(used=np.zeros(16, bool)))
    with pytest.raises(ValueError, match="no scenarios"):
        solve(stack_scenarios([crowd(0)])[:0])
    with jax.disable_jit():
        plan = solve(crowd(0), max_iterations=3)
    assert plan.solved
    with pytest.raises(TypeError, match="only the plan of a stack"):
        plan[0]


def test_a_large_stack_gets_plans_before_all_its_distances_are_known(monkeypatch):
    stages = []
    for stage in (Measuring, FirstPlan):

        def spy(self, turn, advance=stage.advance):
            stages.append(type(self))
            return advance(self, turn)

        monkeypatch.setattr(stage, "advance", spy)
    monkeypatch.setattr("jaxsim.search.solver.stages.turns.num_cores", lambda: 2)
    assert solve([crowd(0, 4)] * 60, max_iterations=1).solved.all()
    assert stages.index(FirstPlan) <= 16
