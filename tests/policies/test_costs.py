import heapq

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsim
from jaxsim import Batch, Outcome, rollout
from jaxsim.grid import MOVES
from jaxsim.policies import Lookahead, Pibt, Shielded
from jaxsim.search.costs import cheapest
from jaxsim.search.costs.tolls import FAR, lanes, tolls_of
from jaxsim.search.costs.traffic import traffic
from tests.helpers import assert_same, key
from tests.search.reference import drawing


def dijkstra(walls, costs, goal, turns):
    """The cost to the goal by (heading, row, col). Without turns, turning is free."""
    best, heap = {}, [(0, (move, *goal)) for move in range(1, 5)]
    while heap:
        cost, pose = heapq.heappop(heap)
        if best.setdefault(pose, cost) < cost or best.get((pose, "done")):
            continue
        best[pose, "done"] = True
        move, row, col = pose
        for other in (3, 4) if move < 3 else (1, 2):
            heapq.heappush(heap, (cost + turns * max(costs[row, col, 0], 1), (other, row, col)))
        row, col = row - MOVES[move][0], col - MOVES[move][1]
        inside = 0 <= row < len(walls) and 0 <= col < len(walls[0])
        if inside and not walls[row, col] and costs[row, col, move]:
            heapq.heappush(heap, (cost + costs[row, col, move], (move, row, col)))
    poses = np.ndindex(4, *walls.shape)
    return np.reshape([best.get((k + 1, r, c), -1) for k, r, c in poses], (4, *walls.shape))


@pytest.mark.parametrize("seed", range(4))
def test_fields_with_costs_and_with_turns_equal_dijkstras(seed):
    rng = np.random.default_rng(seed)
    walls, costs = rng.random((7, 9)) < 0.2, rng.integers(0, 9, (7, 9, 5))
    goals = rng.permutation(np.argwhere(~walls))[:3]
    found = jaxsim.distance_fields(walls, goals, costs=costs)
    for goal, field in zip(goals, found, strict=True):
        np.testing.assert_array_equal(field, dijkstra(walls, costs, goal, turns=False)[0])
        turning = jax.jit(cheapest.cheapest)(tolls_of(costs, walls), goal, jnp.zeros(4, jnp.int32))
        expected = dijkstra(walls, costs, goal, turns=True)
        np.testing.assert_array_equal(np.where(turning < FAR, turning, -1), expected)


def test_a_narrow_table_gives_the_same_differences(monkeypatch):
    walls = drawing("." * 30 + "#.")
    tolls = tolls_of(np.full((1, 32, 5), 9000), walls)

    def steps():
        row = cheapest.Fields.create(tolls, jnp.array([[0, 0]]), False, True).table[0, 0, 0]
        return row.dtype, cheapest.difference(row[1:], row[:-1]).tolist()

    monkeypatch.setattr(cheapest, "_MOST_WIDE_BYTES", 0)
    assert steps() == (np.uint16, [9000] * 29 + [FAR, 0])


def test_a_large_table_copies_the_fields_that_it_has(monkeypatch):
    monkeypatch.setattr(cheapest, "_MOST_WIDE_BYTES", 0)
    monkeypatch.setattr(cheapest, "_AGENTS_PER_COPY", 3)
    tolls = tolls_of(np.ones((2, 3, 5), int), drawing("...", ".#."))
    old = jnp.array([[0, 0], [0, 1], [0, 2], [1, 0], [1, 0]])
    new = jnp.array([[0, 1], [0, 0], [0, 0], [1, 2], [1, 0]])

    @jax.jit
    def tables(new_tolls):
        fields = cheapest.Fields.create(tolls, old, True, True).retarget(new_tolls, new)
        return fields.table, cheapest.Fields.create(new_tolls, new, True, True).table

    for new_tolls in (tolls, tolls.at[0].add(1)):
        np.testing.assert_array_equal(*tables(new_tolls))


def test_lanes_alternate_between_aisles_whatever_the_period_of_the_shelves():
    walls = drawing(*["." * 13, *[".###" * 3 + "."] * 3] * 2, "." * 13)
    costs = np.asarray(jax.jit(lanes)(walls))
    assert (costs[2, ::4, 2] < costs[2, ::4, 1]).tolist() == [True, False, True, False]
    assert (costs[::4, 2, 4] < costs[::4, 2, 3]).tolist() == [True, False, True]


def test_traffic_makes_roads_dear_where_the_goals_of_a_crowd_are():
    walls, cells = jnp.zeros((9, 9), bool), jnp.argwhere(jnp.ones((9, 9)))
    made = jax.jit(lambda present: traffic(walls, cells, cells, present, turns=False)[..., 1:])
    top, bottom = made(cells[:, 0] < 3), made(cells[:, 0] > 5)
    assert top[:3].mean() > 1.5 * top[6:].mean()
    assert bottom[6:].mean() > 1.5 * bottom[:3].mean()
    assert len(np.unique(made(np.arange(81) < 4))) == 1


def test_distance_fields_take_every_name_that_the_planners_do():
    walls, goals = np.zeros((9, 9), bool), np.argwhere(np.ones((3, 9)))
    made = jax.jit(traffic, static_argnums=4)(walls, goals, goals, np.ones(27, bool), False)
    for name, costs in {"lanes": lanes(walls), "traffic": made}.items():
        named, given = (jaxsim.distance_fields(walls, goals, each) for each in (name, costs))
        np.testing.assert_array_equal(named, given)


def test_pibt_keeps_to_each_of_many_costs_under_vmap():
    ring = drawing("....", ".##.", "....")
    env, params = jaxsim.make("Pathfinding-v0", walls=ring, num_agents=3, on_goal="next")
    clockwise = np.zeros((3, 4, 5), int)
    clockwise[0, :, 4] = clockwise[:, 3, 2] = clockwise[2, :, 3] = clockwise[:, 0, 1] = 1
    both = np.stack([clockwise, clockwise[:, ::-1, [0, 1, 2, 4, 3]]])

    def play(policy):
        return rollout(key(), Batch(env, 1, autoreset="off"), policy, params, 40, where)[1]

    def where(state, ts):
        return state.positions[0] - jnp.array([1, 1.5]), ts.reward.sum()

    places, paid = jax.vmap(play)(Pibt(costs=both))
    before, after = places[:, :-1], places[:, 1:]
    spin = before[..., 1] * after[..., 0] - before[..., 0] * after[..., 1]
    assert spin[0].min() >= 0 >= spin[1].max()
    assert paid.sum(axis=1).min() > 10


def test_pibt_drives_robots_that_turn_without_a_conflict_or_a_jam():
    env, params = jaxsim.make("Fleet-v0", size=8, num_agents=24, density=0.1, observation="none")
    batch = Batch(env, 4, autoreset="off")
    _, (outcomes, paid) = rollout(
        key(), batch, Pibt("lanes"), params, 256, lambda _, ts: (ts.outcome, ts.reward.sum(1))
    )
    assert set(np.unique(outcomes)) == {Outcome.WAITED, Outcome.MOVED}
    assert paid[128:].mean(axis=0).min() > 0.3


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: Pibt("lane"), "Did you mean 'lanes'"),
        (lambda: Pibt(np.ones((4, 4, 4))), r"shape \[H, W, 5\]"),
        (lambda: Pibt(np.full((4, 4, 5), 0.5)), r"integers from 0 to 10,000, got 0.5 at \(0, 0, 0"),
        (lambda: Lookahead(-np.ones((4, 4, 5))), "integers from 0"),
        (lambda: Lookahead(window=31), "window must be at most 30"),
        (lambda: Lookahead(rounds=0), "rounds must be at least 1"),
        (lambda: jaxsim.distance_fields([[0]], [(0, 0)], np.ones((2, 1, 5))), "the map needs"),
    ],
)
def test_bad_options_are_refused(build, cause):
    with pytest.raises(ValueError, match=cause):
        build()


def one_way_streets(side, cost):
    costs = np.full((side, side, 5), cost)
    costs[0::2, :, 3] = costs[1::2, :, 4] = costs[:, 1::2, 1] = costs[:, 0::2, 2] = 0
    return costs


def test_a_users_costs_never_get_the_narrow_table(monkeypatch):
    monkeypatch.setattr(cheapest, "_MOST_WIDE_BYTES", 0)
    options = {"size": 8, "layout": "empty", "num_agents": 3, "on_goal": "vanish"}
    task = jaxsim.make("Fleet-v0", observation="none", max_steps=48, **options)
    (row,) = jaxsim.evaluate(task, Pibt(one_way_streets(8, 10_000)), episodes=4)
    assert row["success"] == 1


def test_a_shield_keeps_to_the_moves_that_its_planners_costs_allow():
    costs, options = one_way_streets(6, 1), {"on_goal": "next", "observation": "none"}
    env, params = jaxsim.make("Pathfinding-v0", size=6, layout="empty", num_agents=20, **options)
    policy = Shielded(Pibt(costs))
    steps = jaxsim.collect(key(), Batch(env, 2), policy, params, 40, lambda s, ts: s.positions)
    rows, cols = np.moveaxis(steps.kept[:-1], -1, 0)
    assert costs[rows, cols, steps.actions[1:]].all()
    assert (steps.outcome == Outcome.MOVED).mean() > 0.3


def test_spare_slots_change_neither_the_traffic_nor_the_headings_that_robots_prefer():
    walls, rng = np.zeros((6, 6), bool), np.random.default_rng(0)
    goals = rng.integers(6, size=(20, 2)).astype(np.int32)

    def tables(slots):
        padded, present = np.pad(goals, ((0, slots - 20), (0, 0))), np.arange(slots) < 20
        costs = jax.jit(traffic, static_argnums=4)(walls, padded, padded, present, True)
        create = jax.jit(cheapest.Fields.create, static_argnums=(2, 3))
        return costs, create(tolls_of(costs, walls), padded, True, True, present).endings

    assert_same(tables(20), tables(1100))
