import itertools

import jax
import numpy as np

from benchmarks.lowerings import lowered_for
from jaxsim import check_plan, shortest_paths, solve
from jaxsim.bits import bitmaps
from jaxsim.search.solver.improve.merging import Paths, merge
from jaxsim.search.solver.improve.neighbourhoods import Draw, Timetable
from jaxsim.search.solver.improve.schedules import improve
from jaxsim.search.solver.spacetime import cells
from jaxsim.search.solver.stages.instance import as_paths
from tests.helpers import assert_same
from tests.search.test_solver import crowd


def cost_of(world, paths):
    return check_plan(world, cells.to_positions(paths)).sum_of_costs


def test_a_merged_plan_is_the_cheapest_legal_mixture():
    num_better = 0
    for seed in range(8):
        world = crowd(seed, 7)
        plans = [solve(world, seed=n, max_iterations=1).positions for n in (0, 1)]
        first, second = (as_paths(plan.take(range(40), 0, mode="clip")) for plan in plans)
        choices = itertools.product([False, True], repeat=7)
        costs = [cost_of(world, np.where(choice, second.cells, first.cells)) for choice in choices]
        merged = merge(Paths(*first), Paths(*second))
        assert cost_of(world, merged.cells) == merged.costs.sum() == min(filter(None, costs))
        num_better += merged.costs.sum() < min(costs[0], costs[-1])
    assert num_better


def test_lanes_side_by_side_keep_a_plan_legal_and_lower_its_cost():
    world, rng = crowd(0), np.random.default_rng(0)
    first = as_paths(solve(world, max_iterations=1).positions.take(range(64), 0, mode="clip"))
    distances = shortest_paths(world.walls, world.starts, world.goals).lengths
    table = Timetable(bitmaps.pack(~world.walls), distances, *first)
    limits = (0, 16), (0, 2**16), (1, 5), (0, 4), (0, 1), (0, 2**30)
    draws = Draw(*(rng.integers(*limit, 512, np.int32) for limit in limits))

    def side_by_side(table, draws):
        return improve(16, table, 16, draws, 512)

    paths, costs = jax.device_get(lowered_for("cuda", side_by_side)(table, draws))
    assert cost_of(world, paths) == costs.sum() < first.costs.sum()
    assert_same((paths, costs), jax.device_get(side_by_side(table, draws)))
