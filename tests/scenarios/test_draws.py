import collections

import jax
import numpy as np
import pytest

import jaxsim
from jaxsim.scenarios.regions import find_regions
from jaxsim.scenarios.stacking import _tickets
from tests import reference
from tests.helpers import draws, key, pick


def make(**options):
    return jaxsim.make("Pathfinding-v0", observation="none", **options)


def assert_well_placed(state):
    starts, goals = (list(map(tuple, cells.tolist())) for cells in (state.positions, state.goals))
    assert state.used.all()
    assert len(set(starts)) == len(set(goals)) == len(starts)
    region = set()
    for start, goal in zip(starts, goals, strict=True):
        region = region if start in region else reference.reachable(state.walls, start)
        assert not state.walls[start]
        assert goal in region - {start}


@pytest.mark.parametrize("layout", ["empty", "random", "maze", "loops", "rooms", "warehouse"])
@pytest.mark.parametrize(("size", "num_agents"), [((18, 37), 40), ((4, 5), 11)])
def test_layouts_place_agents_well(layout, size, num_agents):
    states = draws(*make(layout=layout, size=size, num_agents=num_agents), 20)
    for world in range(20):
        assert_well_placed(pick(states, world))
    if layout != "empty" and num_agents == 40:
        assert len({walls.tobytes() for walls in states.walls}) > 5
    if layout != "random":
        for walls, starts in zip(states.walls, states.positions, strict=True):
            assert len(reference.reachable(walls, starts[0])) == (~walls).sum()


@pytest.mark.parametrize("layout", ["maze", "loops"])
def test_a_maze_is_a_tree_unless_it_has_loops(layout):
    for walls in draws(*make(layout=layout, size=(15, 21), num_agents=1), 10).walls:
        free = ~walls
        links = (free[1:] & free[:-1]).sum() + (free[:, 1:] & free[:, :-1]).sum()
        assert (links == free.sum() - 1) == (layout == "maze")


def test_density_is_kept_and_dense_maps_are_mended():
    env, params = make(num_agents=64)
    for density in (0, 0.1, 0.3):
        walls = draws(env, params.replace(density=density), 50).walls
        assert walls.mean() == pytest.approx(density, abs=0.01)
    for density in (0.6, 0.93):
        states = draws(env, params.replace(density=density), 50)
        for world in range(10):
            assert_well_placed(pick(states, world))


def test_goals_are_reachable_on_a_split_map():
    walls = np.array([[0, 0, 1, 0, 0, 1, 0], [0, 0, 1, 0, 0, 1, 1]])
    states = draws(*make(walls=walls, num_agents=3), 10_000)
    assert ((states.positions[..., 1] < 2) == (states.goals[..., 1] < 2)).all()
    assert (states.positions != states.goals).any(axis=-1).all()
    assert set(states.positions[..., 1].flat) == set(states.goals[..., 1].flat) == {0, 1, 3, 4}


def test_a_full_map():
    walls = np.zeros((4, 4))
    walls[1:3, 1:3] = 1
    states = draws(*make(walls=walls, num_agents=12), 20)
    for world in range(20):
        assert_well_placed(pick(states, world))
    with pytest.raises(ValueError, match=r"13 agents.* 12 free cells"):
        make(walls=walls, num_agents=13)
    with pytest.raises(ValueError, match=r"17 agents.* 16 cells"):
        make(size=4, num_agents=17)


def test_every_start_and_goal_pair_is_as_likely():
    states = draws(*make(layout="empty", size=3, num_agents=1), 20_000)
    pairs = np.concatenate([states.positions[:, 0], states.goals[:, 0]], axis=1)
    counts = np.array(list(collections.Counter(map(bytes, pairs)).values()))
    assert len(counts) == 72
    assert ((counts - counts.mean()) ** 2 / counts.mean()).sum() < 120  # chi-squared, p = 0.0003


def test_agents_are_placed_independently():
    states = draws(*make(layout="empty", size=(1, 6), num_agents=2), 20_000)
    for cells in (states.positions, states.goals):
        counts = np.unique(cells[..., 1], axis=0, return_counts=True)[1]
        assert len(counts) == 30
        assert ((counts - counts.mean()) ** 2 / counts.mean()).sum() < 65  # p = 0.0002


def test_regions_match_a_search():
    rng = np.random.default_rng(0)
    for density in np.linspace(0, 1, 12):
        walls = rng.random((11, 14)) < density
        regions = jax.device_get(find_regions(walls))
        for index, cell in enumerate(np.ndindex(walls.shape)):
            found = regions.cells[regions.first[index] :][: regions.size[index]]
            expected = set() if walls[cell] else reference.reachable(walls, cell)
            assert {divmod(x, 14) for x in found} == (expected if len(expected) > 1 else set())


def test_new_walls_bring_new_regions_even_when_traced():
    env, params = make(walls=np.zeros((3, 3)), num_agents=3)
    maps = np.array([[[0, 1, 1]] * 3, [[1, 1, 0]] * 3, [[1, 0, 1], [1, 0, 1], [1, 1, 1]]], bool)
    states = jax.vmap(lambda walls: env.reset(key(), params.replace(walls=walls))[0])(maps)
    assert_well_placed(pick(states, 0))
    assert_well_placed(pick(states, 1))
    assert states.used[2].tolist() == [True, True, False]


def test_stacks_are_drawn_by_weight():
    stack = [jaxsim.Scenario.create(size=4, starts=[(0, i)], goals=[(3, 3)]) for i in range(3)]
    env, params = make(scenarios=stack)
    for weights, shares in [(None, [1 / 3] * 3), ([1, 0, 3], [0.25, 0, 0.75])]:
        states = draws(env, params.replace(scenario_weights=weights), 8000)
        assert (states.scenario_index == states.positions[:, 0, 1]).all()
        counts = np.bincount(states.scenario_index)
        np.testing.assert_allclose(counts / 8000, shares, rtol=0.08)


@pytest.mark.parametrize("count", [1, 2, 3, 100, 1024])
def test_tickets_are_the_weights_scaled_by_a_power_of_two(count):
    rng = np.random.default_rng(count)
    spreads = rng.choice([1, 20, 120], (200, 1))
    weights = np.float32(2 ** (rng.uniform(-1, 1, (200, count)) * spreads))
    weights[:, 1::7] = 0
    exponents = np.frexp(weights.max(axis=1, keepdims=True))[1]
    scaled = np.ldexp(weights.astype(float), 26 - count.bit_length() - exponents)
    expected = np.where(scaled < np.finfo(np.float32).tiny, 0, np.ceil(scaled))
    np.testing.assert_array_equal(jax.vmap(_tickets)(weights), expected)
