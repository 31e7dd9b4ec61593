"""Stations at the ends of lanes keep working under each planner that shares the rule."""

import numpy as np
import pytest

import jaxsim
from benchmarks.crowds import rewards
from benchmarks.single_lanes import Floor, one_station
from jaxsim.policies import Greedy, Lookahead, Pibt, Shielded
from tests.helpers import key


@pytest.mark.parametrize(
    ("policy", "turning"),
    [(Pibt(), True), (Shielded(Greedy()), False), (Lookahead(None, rounds=4), False)],
    ids=["pibt", "shield", "lookahead"],
)
def test_a_station_serves_nearly_as_many_robots_as_its_lane_can(policy, turning):
    floor, visit = one_station(3, 0), 10 if turning else 7
    options = {"num_agents": 12, "turning": turning, "observation": "none"}
    env, params = jaxsim.make("Delivery-v0", **floor._asdict(), **options)
    batch = jaxsim.Batch(env, 1, autoreset="off")
    state, paid = jaxsim.rollout(key(), batch, policy, params, 200, rewards)
    assert np.sum(paid[60:]) >= 0.85 * 140 / visit
    assert not state.collisions.any()


def floor_of(text):
    letters = np.array([list(row) for row in text.split()])
    return Floor(*(letters == letter for letter in "#pE"))


FLOORS = {
    "lanes off an aisle of one cell": """
        ####............
        ####.####.#####.
        E....####.#####.
        ####...ppppppppp
        ####.####.#####.
        ##E..####.#####.
        ####...ppppppppp""",
    "shelves in dead ends": """
        ##.....#########
        E......ppppppppp
        ##.....#########
        ##.....ppppppppp
        ##.....#########
        E......ppppppppp
        ##.....#########""",
    "a small room behind a door": """
        ######..........
        ###E.#..........
        ###.............
        ######..........
        ######pppppppppp
        ######..........
        ######..........""",
}


@pytest.mark.parametrize("name", FLOORS)
def test_half_a_floor_of_robots_keeps_working_whether_they_are_busy_or_idle(name):
    floor = floor_of(FLOORS[name])
    options = {"num_agents": 40, "turning": False, "observation": "none", "arrival_rate": 1.0}
    env, params = jaxsim.make("Delivery-v0", **floor._asdict(), **options)

    def served(robots, rate):
        given, batch = params.replace(num_active=robots, arrival_rate=rate), jaxsim.Batch(env, 2)
        return np.mean(jaxsim.rollout(key(), batch, Pibt(), given, 240, rewards)[1][80:])

    half = int((~floor.walls).sum()) // 2
    assert served(half, 1.0) >= 0.85 * served(8, 1.0)
    assert served(half, 0.05) >= 0.85 * served(4, 0.05) > 0


# The half that is taken for the middle of each floor cannot hold all the robots.
TOO_SMALL = {
    "two rooms": """
        ppppp###EEEEE
        ppppp###EEEEE
        ppppp...EEEEE
        ppppp###EEEEE
        ppppp###EEEEE""",
    "shelves off one aisle": """
        p#p#p#p#p#...
        p#p#p#p#p#...
        ............E
        p#p#p#p#p#...
        p#p#p#p#p#...""",
}


@pytest.mark.parametrize(("name", "robots"), [("two rooms", 26), ("shelves off one aisle", 18)])
def test_those_who_come_out_never_fill_the_hall(name, robots):
    floor = floor_of(TOO_SMALL[name])
    options = {"num_agents": 26, "turning": False, "observation": "none"}
    env, params = jaxsim.make("Delivery-v0", **floor._asdict(), **options)

    def served(robots):
        given, batch = params.replace(num_active=robots), jaxsim.Batch(env, 2)
        return np.mean(jaxsim.rollout(key(), batch, Pibt(), given, 500, rewards)[1][250:])

    assert served(robots) >= 0.5 * served(12) > 0


# Small halls on the way to a station fill up.
SMALL_HALLS = {
    "passing places": """
        ########........
        E###..##........
        ................
        ########........
        ###..###........
        E...............
        ########pppppppp""",
    "forks behind a small room": """
        ###.....##....p#
        #####.#.......pp
        #####.#..#....pp
        ##E#..#####...pp
        E...#.#.#.#...pp
        #.....#.......pp
        ##E####..##...pp""",
}


@pytest.mark.parametrize("name", SMALL_HALLS)
def test_a_small_hall_that_is_full_empties_again(name):
    floor = floor_of(SMALL_HALLS[name])
    options = {"num_agents": 35, "turning": False, "observation": "none", "max_steps": 600}
    env, params = jaxsim.make("Delivery-v0", **floor._asdict(), **options)
    for robots in (17, 35):
        given, batch = params.replace(num_active=robots), jaxsim.Batch(env, 6, autoreset="off")
        paid = jaxsim.rollout(key(), batch, Pibt(), given, 600, rewards)[1]
        assert paid[400:].sum(axis=0).min() >= 10
