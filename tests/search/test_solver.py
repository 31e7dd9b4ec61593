import jax
import numpy as np
import pytest

from jaxsim import Scenario, check_plan, load_plan, make, save_plan, solve, stack_scenarios
from jaxsim.render import Recording
from jaxsim.search.solver import schedule
from tests.helpers import play
from tests.search.reference import drawing, free_cells, least_cost

TEE = drawing(".....", "##.##")


def scenario(walls, starts, goals, headings=None):
    extras = None if headings is None else {"headings": headings}
    return Scenario.create(walls=walls, starts=starts, goals=goals, extras=extras)


def scattered(walls, count, rng, turns):
    cells = [list(map(tuple, rng.permutation(free_cells(walls))[:count].tolist())) for _ in "ab"]
    return walls, *cells, rng.integers(1, 5, count).tolist() if turns else None


def every_rule(test):
    test = pytest.mark.parametrize("on_goal", ["stay", "vanish"])(test)
    return pytest.mark.parametrize("turns", [False, True])(test)


def crowd(seed, count=16):
    walls = drawing("......", ".#..#.", "...#..", "#.....", "..#.#.")
    rng = np.random.default_rng(seed)
    return scenario(walls, *(rng.permutation(free_cells(walls))[:count] for _ in range(2)))


def test_two_agents_pass_each_other_at_a_junction():
    ends = [(0, 0), (0, 4)]
    plan = solve(scenario(TEE, ends, ends[::-1]), max_iterations=50)
    assert (plan.solved, plan.lower_bound, plan.sum_of_costs, plan.makespan) == (True, 8, 11, 6)
    assert plan.positions.shape == (7, 2, 2)


@every_rule
@pytest.mark.parametrize("objective", ["sum_of_costs", "makespan"])
def test_small_puzzles_get_the_best_plan_or_a_proof_that_there_is_none(on_goal, turns, objective):
    rng, verdicts = np.random.default_rng(0), []
    floors = TEE, drawing("...", ".#.", "..."), drawing("..##", "...."), drawing("....")
    for walls, count in [*zip(floors * 4, [2 if turns else 3] * 16, strict=True), (TEE, 1)]:
        posed = scattered(walls, count, rng, turns)
        plan = solve(scenario(*posed), 10**6, on_goal=on_goal, objective=objective)
        verdicts.append(plan.optimal)
        if (least := least_cost(*posed, on_goal, objective)) is None:
            assert plan.reason.startswith("no plan exists")
        else:
            assert (getattr(plan, objective), plan.optimal) == (least, True)
    assert set(verdicts) == {True, False}


@every_rule
def test_the_search_for_a_first_plan_alone_finds_one_or_a_proof(on_goal, turns, monkeypatch):
    monkeypatch.setattr(schedule, "is_puzzle", lambda problem: False)
    rng, verdicts = np.random.default_rng(1), set()
    for walls in [TEE, drawing("...", ".#.", "..."), drawing("..##", "...."), drawing(".....")] * 4:
        *posed, headings = scattered(walls, 3, rng, turns)
        plan = solve(scenario(*posed, headings), max_iterations=30, on_goal=on_goal)
        verdicts.add(plan.solved)
        assert plan.solved == (least_cost(*posed, None, on_goal, "makespan") is not None)
        assert plan.solved or plan.reason.startswith("no plan exists")
    assert verdicts == {True, False} or on_goal == "vanish"


@every_rule
@pytest.mark.parametrize("size", [(9, 9), (40, 131)])
def test_a_plan_is_improved_on_all_cores_and_costs_as_much_in_its_task(on_goal, turns, size):
    rng = np.random.default_rng(2)
    walls = np.zeros(size, bool)
    walls[1:-1:3, 1:-1] = rng.random(walls[1:-1:3, 1:-1].shape) < 0.6
    posed = scenario(*scattered(walls, 2 * sum(size), rng, turns))
    plan = solve(posed, 10**6, max_iterations=7, on_goal=on_goal)
    assert plan.lower_bound <= plan.sum_of_costs < plan.history[0][1]
    if size == (9, 9):
        task = "Fleet-v0" if turns else "Pathfinding-v0"
        env, params = make(task, scenarios=posed, on_goal=on_goal, observation="none")
        metrics = env.metrics(play(env, params, *plan.actions)[-1][0])
        assert (metrics["sum_of_costs"], metrics["collisions"]) == (plan.sum_of_costs, 0)
        assert metrics["success"]


def test_agents_that_vanish_clear_a_corridor_and_may_share_a_goal():
    hall, starts = drawing("...."), [(0, 0), (0, 1)]
    assert solve(scenario(hall, starts, [(0, 3), (0, 2)]), on_goal="vanish").sum_of_costs == 4
    assert solve(scenario(hall, starts, [(0, 2), (0, 2)]), on_goal="vanish").sum_of_costs == 3
    # One that starts on its goal is in the way for a step.
    assert solve(scenario(hall, starts, [(0, 2), (0, 1)]), on_goal="vanish").sum_of_costs == 3


def test_the_makespan_is_lower_when_it_is_the_objective():
    floor, rngs = np.zeros((12, 12), bool), map(np.random.default_rng, range(3))
    stack = [scenario(*scattered(floor, 90, rng, False)) for rng in rngs]
    plans = [solve(stack, max_iterations=60, objective=x) for x in ("makespan", "sum_of_costs")]
    assert plans[0].makespan.sum() < plans[1].makespan.sum()


def test_a_maze_that_is_nearly_full_gets_a_plan():
    walls = np.zeros((14, 14), bool)
    walls[2::6, :-2] = walls[5::6, 2:] = True
    posed = scenario(*scattered(walls, 130, np.random.default_rng(0), False))
    assert solve(posed, max_iterations=6).solved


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


def test_a_plan_is_the_same_on_any_number_of_cores(monkeypatch):
    plans = []
    for count in (4, 3, 1):
        monkeypatch.setattr(schedule, "num_cores", lambda count=count: count)
        stack = solve([crowd(0), crowd(1), crowd(2)], seed=1, max_iterations=20)
        plans.append(stack.positions.tolist())
    assert stack.solved.all()
    assert plans[0] == plans[1] == plans[2]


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
    assert solve(crowd(0), max_iterations=3, initial=plan).solved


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

    # There is room for the distances of only one scenario at a time.
    monkeypatch.setattr(schedule, "host_memory", lambda: 1)
    in_turn = solve(stack_scenarios(singles), max_iterations=4)
    np.testing.assert_array_equal(in_turn.positions, plans.positions)


def test_scenarios_whose_boards_do_not_fit_side_by_side_are_improved_in_turn(monkeypatch):
    schedule.compile_searches()
    monkeypatch.setattr(schedule, "num_cores", lambda: 2)
    cores = []
    monkeypatch.setattr(schedule, "improve_plan", lambda problem, turn: cores.append(turn.cores))
    for memory in 2**30, 2**18:  # either has room for the distances
        monkeypatch.setattr(schedule, "host_memory", lambda memory=memory: memory)
        solve([crowd(0), crowd(1)], max_iterations=9)
    assert cores == [1, 1, 2, 2]


def test_bad_requests():
    with pytest.raises(ValueError, match="goals"):
        solve(Scenario.create(size=2, starts=[(0, 0)]))
    with pytest.raises(ValueError, match="both start"):
        solve(scenario(TEE, [(0, 0)] * 2, [(0, 1), (0, 2)]))
    with pytest.raises(ValueError, match="time_limit"):
        solve(crowd(0), time_limit=-1)
    for rule in "on_goal", "objective":
        with pytest.raises(ValueError, match=rule):
            solve(crowd(0), **{rule: "next"})
    with pytest.raises(ValueError, match=r"4 \(right\) for each robot, got 0"):
        solve(scenario(TEE, [(0, 0)], [(0, 1)], [0]))


@pytest.mark.parametrize(
    ("part", "cause"),
    [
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


def test_a_start_or_a_goal_that_an_edit_has_left_on_no_free_cell_is_refused():
    posed = scenario(TEE, [(0, 0), (0, 1)], [(0, 3), (0, 4)], [1, 1])
    with pytest.raises(ValueError, match=r"goal 1 at \(0, 4\) is on a wall"):
        solve(posed.replace(walls=drawing("....#", "##.##")))
    with pytest.raises(ValueError, match=r"start 0 of scenario 1 at \(-1, 0\) is off the map"):
        solve([posed, posed.replace(starts=np.array([(-1, 0), (0, 1)]))])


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
    with pytest.raises(TypeError, match="one integer, got slice"):
        solve([crowd(0)], time_limit=0)[:1]


def test_each_scenario_of_a_stack_gets_a_plan_before_any_is_improved():
    plans = solve([crowd(0)] * 12, max_iterations=3)
    assert max(each[0][0] for each in plans.history) < min(each[1][0] for each in plans.history)
