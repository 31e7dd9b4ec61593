"""The survey of lanes against a slow one, and the rule on small drawings."""

import jax
import numpy as np
import pytest

from jaxsim.grid.actions import DOWN
from jaxsim.search.queues.pockets import BEYOND, Pockets
from jaxsim.search.queues.rule import Queues
from tests.search.reference import STRAIGHT, free_cells


def beside(cell, cells):
    return {(cell[0] + down, cell[1] + right) for down, right in STRAIGHT} & cells


def region(start, cells, cut=()):
    found, queue = {start}, [start]
    for cell in queue:
        new = {other for other in beside(cell, cells) - found if {cell, other} != cut}
        found |= new
        queue += new
    return frozenset(found)


@pytest.mark.parametrize("size", [(1, 7), (7, 1), (7, 8)])
def test_a_pocket_is_what_closing_the_first_move_of_its_lane_cuts_off(size):
    rng, find = np.random.default_rng(0), jax.jit(Pockets.find)
    for _ in range(40):
        walls = rng.random(size) < rng.uniform(0.1, 0.45)
        found, cells = jax.device_get(find(walls)), set(free_cells(walls))
        flat = {cell: np.ravel_multi_index(cell, size) for cell in cells}
        sides = {(a, b): region(a, cells, {a, b}) for a in cells for b in beside(a, cells)}
        in_hall = {a for (a, b), side in sides.items() if b in side}
        assert in_hall == {cell for cell in cells if found.hall_ways[flat[cell]]}

        for cell, name in flat.items():
            whole = region(cell, cells)
            assert whole == {
                each for each in cells if found.region[flat[each]] == found.region[name]
            }
            if found.region[name] != name:
                is_narrow = cell not in in_hall and len(beside(cell, cells)) <= 2
                assert (found.depth[name] < BEYOND) == is_narrow
            if found.pocket[name] == name and found.has_lane(name):
                inside = np.flatnonzero(found.hold(name, np.arange(walls.size)))
                held = {each for each in whole if flat[each] in inside}
                assert held == sides[cell, divmod(found.mouth[name], size[1])]
            else:
                assert found.pocket[name] in (found.pocket[found.mouth[name]], found.region[name])


# A dead end at the top left, and a room behind a lane at the bottom left.
WALLS = np.array(
    [
        [letter == "#" for letter in row]
        for row in ("####.......", "#..........", "####.......", "..##.......", "...........")
    ]
)
STATION, ROOM, FAR = (1, 1), (3, 0), (0, 10)


@jax.jit
def _ruling(walls, *agents):
    return Queues.create(np.zeros_like(WALLS)).among(walls).ruling(*agents)


def ruled(*trips, walls=WALLS):
    """Each trip is a cell and a goal, or None for an idle agent. It gives who is told what."""
    trips, count = [*trips, *[((-1, -1), None)] * (6 - len(trips))], len(trips)
    cells, goals = np.array([(cell, goal or cell) for cell, goal in trips], np.int32).swapaxes(0, 1)
    idle = np.array([goal is None for _, goal in trips])
    ruling = _ruling(walls, cells, goals, np.arange(6) < count, idle)._asdict()
    told = {
        name: np.flatnonzero(each).tolist()
        for name, each in ruling.items()
        if name not in ("goals", "can_clear")
    }
    return {name: agents for name, agents in told.items() if agents}


def test_a_queue_leaves_room_for_the_one_that_comes_out():
    queue = ((0, 4), STATION), ((1, 6), STATION), ((1, 10), STATION)
    assert ruled(*queue) == {"waiting": [1]}
    assert ruled(*queue, ((1, 2), STATION)) == {"waiting": [0, 1]}
    assert ruled(*queue, ((1, 2), FAR)) == {"waiting": [0, 1], "leaving": [3]}
    assert ruled(*queue, ((1, 4), FAR)) == {"waiting": [1], "leaving": [3], "ways": [3]}


def test_whoever_is_on_the_mouth_makes_way_for_the_next():
    coming = (0, 4), STATION
    assert ruled(coming, ((1, 4), None)) == {"sent_out": [1], "leaving": [1], "ways": [1]}
    assert ruled((FAR, STATION), ((1, 4), None)) == {"ways": [1]}

    cells = np.array([(0, 4), (1, 4), (1, 5), *[(-1, -1)] * 3], np.int32)
    goals, active = np.array([STATION, FAR] * 3, np.int32), np.arange(6) < 3
    ruling, mask = _ruling(WALLS, cells, goals, active, ~active), np.ones((5, 6), bool)
    assert np.flatnonzero(ruling.restricted(mask)[:, 1]).tolist() == [DOWN]
    mask[DOWN] = False
    assert (ruling.restricted(mask) == mask).all()


def test_agents_go_through_a_lane_in_a_row_but_not_against_each_other():
    assert ruled(((4, 5), ROOM), ((4, 3), ROOM)) == {}
    assert ruled(((4, 5), ROOM), ((4, 3), FAR)) == {"waiting": [0], "leaving": [1]}
    assert ruled(((3, 1), FAR), ((4, 3), ROOM)) == {"waiting": [0]}


def test_one_that_was_pushed_into_a_lane_backs_out_of_it():
    assert ruled(((1, 3), STATION), (STATION, FAR)) == {"sent_out": [0], "leaving": [0, 1]}
    assert ruled(((1, 2), STATION), ((1, 3), FAR)) == {"leaving": [1]}


def test_nobody_enters_a_crowded_room():
    assert ruled(((4, 5), ROOM), ((3, 0), FAR), ((4, 0), FAR)) == {"waiting": [0]}


def test_one_that_was_pushed_toward_a_full_room_backs_out():
    full = [(cell, FAR) for cell in ((3, 0), (3, 1), (4, 0), (4, 1))]
    assert ruled(((4, 2), ROOM), *full)["sent_out"] == [0]
    assert "sent_out" not in ruled(((4, 2), ROOM), *full[1:])


def test_an_idle_agent_leaves_only_a_lane_that_another_needs():
    assert ruled((STATION, None), (FAR, ROOM)) == {}
    assert ruled((STATION, None), (FAR, STATION)) == {"sent_out": [0], "leaving": [0]}
    assert ruled((ROOM, None), (FAR, (4, 0))) == {}


def test_the_rule_follows_the_walls():
    trips, opened, shut = (((0, 4), STATION), ((1, 2), FAR)), WALLS.copy(), WALLS.copy()
    opened[0], shut[1, 3] = False, True
    assert ruled(*trips) == {"waiting": [0], "leaving": [1]}
    assert ruled(*trips, walls=opened) == ruled(*trips, walls=shut) == {}
