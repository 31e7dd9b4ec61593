"""Orders, and who serves them."""

import jax.numpy as jnp
import numpy as np
import pytest
from jaxsim.envs.delivery import Delivery
from jaxsim.envs.delivery.state import Totals

import jaxsim
from jaxsim import Batch, Scenario, adapters, rollout
from jaxsim.policies import Lookahead, Pibt, Random, Shielded
from jaxsim.render import record
from jaxsim.testing import check_env
from tests.helpers import LEFT, RIGHT, WAIT, draws, key, pick, play

from .delivery_reference import Depot

YARD = [".......", ".##.##.", "...#...", ".#....."]
FREE = [(r, c) for r, row in enumerate(YARD) for c, letter in enumerate(row) if letter == "."]


def hall(starts, orders, walls=(".....",), id="Delivery-v0", **options):
    world = Scenario.create(walls=list(walls), starts=starts)
    return jaxsim.make(id, scenarios=world, orders=orders, turning=False, **options)


def cells(array):
    return list(map(tuple, array.tolist()))


@pytest.mark.parametrize(
    ("rule", "robots", "pool", "rate", "turning"),
    [
        ("nearest", 8, 16, None, False),
        ("nearest", 6, 3, 0.6, True),
        ("first", 6, 4, 0.5, False),
        ("nearest", 1, 1, None, False),
    ],
)
def test_it_agrees_with_its_twin(rule, robots, pool, rate, turning):
    rng = np.random.default_rng(robots)
    listed = [[FREE[i] for i in rng.integers(len(FREE), size=n % 4 + 1)] for n in range(23)]
    world = Scenario.create(walls=YARD, starts=rng.permutation(FREE)[:robots])
    options = {"assign": rule, "pool": pool, "arrival_rate": rate, "turning": turning}
    env, params = jaxsim.make("Delivery-v0", scenarios=world, orders=listed, **options)
    batch, steps = Batch(env, 2, autoreset="off"), 200
    kept = rollout(key(), batch, "pibt", params, steps, lambda state, ts: (state, ts.reward))[1]
    for index in range(2):
        states, rewards = pick(kept, (slice(None), index))
        arrivals = np.diff(states.totals.entered + states.totals.lost, prepend=0).tolist()
        in_step_1 = int(((states.orders.lengths[0] > 0) & (states.orders.times[0] == 1)).sum())
        first, arrivals[0] = arrivals[0] - in_step_1, in_step_1
        depot = Depot(YARD, listed, pool, robots, rule)
        depot.dispatch(cells(world.starts), rate and first)
        for step in range(steps):
            state = pick(states, step)
            finishers = depot.step(cells(state.positions), rate and arrivals[step])
            assert np.flatnonzero(rewards[step]).tolist() == finishers
            numbers = np.where(state.assigned < 0, -1, state.orders.numbers[state.assigned])
            assert numbers.tolist() == [order.number if order else -1 for order in depot.orders]
        metrics = env.metrics(state)
        assert {name: metrics[name] for name in depot.metrics()} == pytest.approx(depot.metrics())
        assert len(depot.ages) >= 10


@pytest.mark.parametrize("docks", [1, 3, 40])
def test_a_queue_at_few_docks_is_matched_cheapest_pair_first(docks):
    """So many robots read their distances from a table. A wall shuts some off from every dock."""
    rng = np.random.default_rng(docks)
    walls = (np.indices((14, 14)) % 3 == 1).all(axis=0) | (np.arange(14) == 12)
    free = np.argwhere(~walls)
    floor = cells(rng.permutation(free[free[:, 1] < 12]))
    listed = [[floor[rng.integers(docks)], floor[rng.integers(len(floor))]] for _ in range(150)]
    world = Scenario.create(walls=walls, starts=rng.permutation(free)[:100])
    env, params = jaxsim.make("Delivery-v0", scenarios=world, orders=listed, observation="none")
    state, _ = env.reset(key(), params)

    starts = np.asarray(world.starts)
    inside = np.flatnonzero(starts[:, 1] < 12)
    rows = ["".join(row) for row in np.where(walls, "#", ".")]
    depot = Depot(rows, listed, 150, len(inside), "nearest")
    depot.dispatch(cells(starts[inside]), None)
    expected = np.full(100, -1)
    expected[inside] = [order.number for order in depot.orders]
    np.testing.assert_array_equal(state.assigned, expected)


def test_an_order_is_served_stop_by_stop():
    order = [(0, 1), (0, 2), (0, 2)]
    env, params = hall([(0, 0), (0, 4)], [order], pool=1, stop_reward=0.25)
    history = play(env, params, *[[action, WAIT] for action in (RIGHT, RIGHT, WAIT, LEFT)])[1:]
    assert [ts.reward.tolist() for _, ts in history] == [[0.25, 0], [0.25, 0], [1, 0], [0.25, 0]]
    scenes = [env.scene(state) for state, _ in history]
    assert [scene.event_names[scene.events[0, 0]] for scene in scenes[:3]] == [
        *("picked up", "made a stop", "delivered")
    ]
    assert [scene.teams.tolist() for scene in scenes[1:3]] == [[2, 0], [1, 0]]
    assert [scene.item_kinds.tolist() for scene in scenes[1:3]] == [[-1], [0]]
    assert env.metrics(history[-1][0])["idle"] == 0.5


def test_nearest_goes_round_walls_and_leaves_out_a_robot_that_is_shut_in():
    walls = ".#.#.", "...##"
    env, params = hall([(0, 4), (0, 0), (1, 0)], [[(0, 2)]], walls, pool=1)
    assert env.reset(key(), params)[0].assigned.tolist() == [-1, -1, 0]


def test_drawn_orders_leave_out_a_first_robot_that_is_shut_in():
    state, _ = play(*hall([(0, 0), (0, 3)], None, [".#...."]))[0]
    assert (state.assigned[0], state.orders.cells[..., 1].min() >= 2) == (-1, True)


def test_an_order_behind_a_new_wall_waits_until_it_opens():
    env, params = hall([(0, 0), (0, 3)], [[(0, 4)]], pool=1)
    state, assigned = env.reset(key(), params)[0], []
    for column in (4, 1):
        state = env.with_walls(state, jnp.arange(5)[None] == column)
        state, _ = env.step(key(), state, [WAIT, WAIT], params)
        assigned.append(state.assigned.tolist())
    assert assigned == [[-1, -1], [-1, 0]]


def test_a_hook_cannot_break_the_rules():
    class Grabbing(Delivery):
        def assign_orders(self, state, params):
            return jnp.array([0, 0, 7]) + state.time

    jaxsim.register("Grabbing-v0", Grabbing)
    orders = [[(0, 0), (0, 3)], [(0, 4)]]
    env, params = hall([(0, 0), (0, 1), (0, 2)], orders, id="Grabbing-v0", pool=2)
    history = play(env, params, [WAIT] * 3)
    assert [state.assigned.tolist() for state, _ in history] == [[0, -1, -1], [0, 1, -1]]


def test_orders_are_drawn_between_the_stations_at_their_rate():
    rows = np.indices((4, 5))[0]
    options = {"pickup_cells": rows == 0, "dropoff_cells": rows == 3, "pool": 30}
    options |= {"size": (4, 5), "layout": "empty", "num_agents": 1, "arrival_rate": 2.5}
    orders = draws(*jaxsim.make("Delivery-v0", **options), 2000).orders
    counts, stops = (orders.lengths > 0).sum(axis=1), orders.cells[orders.lengths > 0]
    assert (counts.mean(), counts.var()) == pytest.approx((2.5, 2.5), rel=0.1)
    assert (stops[..., 0] == [0, 3]).all()
    np.testing.assert_allclose(np.bincount(stops[..., 1].ravel()) / len(stops), 0.4, atol=0.04)


@pytest.mark.parametrize(
    "options",
    [
        {"observation": "guided", "arrival_rate": 0.4, "assign": "first", "num_active": 2},
        {"observation": "vector", "turning": False, "size": (1, 4), "pool": 1, "num_agents": 1},
    ],
)
def test_other_options_pass_the_check(options):
    small = {"size": (4, 5), "num_agents": 3, "layout": "empty", "view_radius": 1}
    check_env(*jaxsim.make("Delivery-v0", **small | options), num_steps=12)


def test_planners_get_an_idle_robot_out_of_a_dead_end():
    world = Scenario.create(walls=["......", "#..#.#"], starts=[(0, 0), (0, 5)])
    orders = [[(0, 0), (0, 5)], [(0, 5), (0, 0)]]
    task = jaxsim.make("Delivery-v0", scenarios=world, orders=orders, pool=1, max_steps=60)
    policies = {"pibt": Pibt(), "lookahead": Lookahead(window=8), "shield": Shielded(Random())}
    *planned, _ = rows = jaxsim.evaluate(task, policies, episodes=1)
    assert [row["collisions"] for row in rows] == [0, 0, 0]
    assert all(row["throughput"] >= 3 / 60 for row in planned)


def test_it_is_adapted_and_recorded(tmp_path):
    task = hall([(0, 0)], [[(0, 1)]], max_steps=3)
    envs = adapters.to_gymnasium_vector(*task, 2, control="each")
    envs.reset(seed=0)
    obs, rewards, *_ = envs.step([RIGHT, WAIT])
    assert (obs in envs.observation_space, rewards.tolist()) == (True, [1, 0])
    recording = record(key(), task[0], "greedy", task[1])
    recording.export(tmp_path / "page.html")
    assert [int(scene.events[0, 0]) for scene in recording] == [-1, 3, 3, 3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"orders": [[(0, 0), (1, 1)]]}, r"stop 1 of order 0, \(1, 1\), is on a wall"),
        ({"orders": [[(0, 0)], [(0, 0), (9, 0)]]}, "stop 1 of order 1, .* off the map"),
        ({"orders": [[(0, 0)], [(0, 3)]]}, r"out of reach of the stop \(0, 0\)"),
        ({"orders": [[(0, 0)], []]}, "order 1"),
        ({"orders": [(0, 0), (1, 0)]}, "a list of orders, each a list of cells"),
        ({"orders": [[(0, 0)]], "pickup_cells": np.ones((2, 4), bool)}, "either orders or"),
        ({"pickup_cells": np.ones((2, 4), bool)}, "cannot be reached"),
        ({"arrival_rate": -1}, "arrival_rate must be from 0"),
        ({"num_agents": 4}, "the region of the orders has only 3 cells"),
        ({"pool": 0}, "pool must be from 1"),
        ({"pool": 10**9}, "pool must be from 1 to 65,536"),
        ({"assign": "nearset"}, "Did you mean 'nearest'"),
    ],
)
def test_bad_options(options, message):
    walls = np.array([[0, 0, 1, 0], [0, 1, 1, 0]], bool)
    with pytest.raises(ValueError, match=message):
        jaxsim.make("Delivery-v0", **{"walls": walls, "num_agents": 1} | options)


def test_a_fleet_that_stands_still_has_no_service_time_and_the_longest_wait():
    env, params = hall([(0, 0)], [[(0, 1)], [(0, 0)]], pool=1, arrival_rate=1, max_steps=40)
    hurry = jaxsim.host_policy(lambda obs: np.where(obs[:, 2, 5, 6], RIGHT, LEFT))
    stand = jaxsim.host_policy(lambda obs: np.zeros(1, int))
    busy, still = jaxsim.evaluate((env, params), {"busy": hurry, "still": stand}, episodes=3)
    assert (still["service_time"], still["service_time_low"], still["served"]) == (None, None, 0)
    assert busy["service_time"] == 1
    assert still["wait"] == pytest.approx(20, abs=4)
    assert busy["wait"] < still["wait"]


def test_sums_of_steps_are_exact():
    totals = Totals(0, 0, 0, np.zeros((4, 2), np.uint32))
    for _ in range(3):
        totals = totals.adding(jnp.full(4, 2**31 - 1))
    assert totals.steps[0].tolist() == list(divmod(3 * (2**31 - 1), 2**32))


def test_any_fleet_under_any_policy_meets_the_same_orders():
    def orders(robots, pool, policy):
        options = {"size": 4, "layout": "empty", "turning": False, "assign": "first"}
        options |= {"num_agents": robots, "pool": pool, "arrival_rate": 0.5, "observation": "none"}
        env, params = jaxsim.make("Delivery-v0", **options)
        batch = Batch(env, 1, autoreset="off")
        pools = pick(rollout(key(), batch, policy, params, 30, lambda s, ts: s.orders)[1], ...)
        there = pools.lengths > 0
        found = zip(pools.numbers[there], pools.times[there], pools.cells[there], strict=True)
        return {number: (time, stops.tolist()) for number, time, stops in found}

    few = orders(1, 40, lambda key, obs: jnp.zeros(1, int))
    assert len(few) > 8
    assert few == orders(5, 100, "random")


def test_a_malformed_order_is_named_and_whole_floats_are_read():
    orders = [[(0.0, 1.0)], [(0, 2), (0, 3)]]
    assert hall([(0, 0)], orders)[1].orders[0, 0].tolist() == [0, 1]
    for bad in [(0, 1, 2)], [(0, 1.5)], [], "x":
        with pytest.raises(ValueError, match="order 2"):
            hall([(0, 0)], [*orders, bad])
