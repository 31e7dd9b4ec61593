"""Queues at single lanes. The floors of a kind have one shape, so that they share a program."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

import jaxsim
from benchmarks.crowds import SEEDS, rewards
from benchmarks.race import Report
from benchmarks.search import Figures, folder
from jaxsim.policies import Lookahead, Pibt

POLICIES = {"pibt": Pibt(), "lookahead": Lookahead()}
LANES = (1, 0), (2, 0), (3, 0), (3, 1), (4, 0), (4, 2), (5, 0), (5, 2)  # cells, and those bent off
SHARES = 0.1, 0.2, 0.35, 0.5
_STEPS, _EPISODES = 800, 3


class Floor(NamedTuple):
    """Each is bool [H, W]."""

    walls: np.ndarray
    pickup_cells: np.ndarray
    dropoff_cells: np.ndarray


def single_lanes() -> Report:
    figures: Figures = {}
    for (name, policy), turning in itertools.product(POLICIES.items(), (False, True)):
        found = at_one_station(policy, turning) | in_warehouses(policy, turning)
        kind = "turning" if turning else "stepping"
        figures |= {f"{name}, {kind}, {label}": figure for label, figure in found.items()}
    for name, policy in POLICIES.items():
        figures |= {f"{name}, {label}": figure for label, figure in in_the_maze(policy).items()}
    return {}, figures


def at_one_station(policy: Any, turning: bool) -> Figures:
    """A lane takes one robot at a time, which bounds what any planner can deliver through it."""
    figures = {}
    for length, bent in LANES:
        one, twelve = _delivered(one_station(length, bent), (1, 12), 12, policy, turning, _EPISODES)
        # In and out, and a step to clear the mouth. Turns: two at the end, one at the mouth.
        visit = 2 * length + 1 + turning * (3 + 2 * (bent > 0))
        label = f"{'bent ' * (bent > 0)}lane of {length}"
        figures[f"{label}: 12 robots over one"] = twelve / one
        figures[f"{label}: 12 robots over the bound"] = twelve * visit
    return figures


def in_warehouses(policy: Any, turning: bool) -> Figures:
    """One episode on each floor."""
    figures = {}
    for seed in SEEDS:
        floor = warehouse(seed)
        fleets = [int(share * (~floor.walls).sum()) for share in SHARES]
        rates = _delivered(floor, fleets, 130, policy, turning, episodes=1)
        for share, rate in zip(SHARES, rates, strict=True):
            figures[f"warehouse {seed}, {share:.0%} full: orders a step"] = rate
        worst = np.divide(rates[1:], np.maximum.accumulate(rates[:-1])).min()
        figures[f"warehouse {seed}: the worst fleet over a smaller one"] = float(worst)
    return figures


def in_the_maze(policy: Any) -> Figures:
    """Three trips in ten pass one lane of 16 cells."""
    walls = jaxsim.load_map(folder() / "maps/maze-32-32-4.map")
    options = {"num_agents": int(0.6 * (~walls).sum()), "on_goal": "next", "observation": "none"}
    env, params = jaxsim.make("Pathfinding-v0", walls=walls, max_steps=_STEPS, **options)
    quarters = _paid(env, params, policy, _EPISODES).reshape(4, -1).mean(axis=1).tolist()
    figures = {f"maze: goals a step in quarter {n}": rate for n, rate in enumerate(quarters, 1)}
    return figures | {"maze: last quarter over second": quarters[3] / quarters[1]}


def _delivered(
    floor: Floor, fleets: Sequence[int], slots: int, policy: Any, turning: bool, episodes: int
) -> list[float]:
    """The orders a step of each fleet, in the second half of its episodes."""
    options = {"num_agents": slots, "turning": turning, "observation": "none", "max_steps": _STEPS}
    env, params = jaxsim.make("Delivery-v0", **floor._asdict(), **options)
    played = (_paid(env, params.replace(num_active=count), policy, episodes) for count in fleets)
    return [float(paid[_STEPS // 2 :].mean()) for paid in played]


def _paid(env: Any, params: Any, policy: Any, episodes: int) -> np.ndarray:
    """[T, episodes]: the team's rewards."""
    batch = jaxsim.Batch(env, episodes, autoreset="off")
    return np.asarray(jaxsim.rollout(jax.random.key(0), batch, policy, params, _STEPS, rewards)[1])


def one_station(length: int, bent: int) -> Floor:
    """An open floor of 7x12, and a station at the end of a lane on its left."""
    walls, stations = np.ones((7, 17), bool), np.zeros((7, 17), bool)
    walls[:, 5:] = False
    pickups = ~walls
    _dig(walls, stations, 3, length, bent)
    return Floor(walls, pickups, stations)


def warehouse(seed: int) -> Floor:
    """Shelves with aisles of one or two cells, and two to four stations in lanes on the left."""
    rng = np.random.default_rng(seed)
    walls, stations = np.ones((15, 25), bool), np.zeros((15, 25), bool)
    rows, cols = np.indices(walls.shape)
    aisle, shelf, apron = rng.integers(1, 3), rng.integers(3, 6), rng.integers(2, 5)
    shelves = (rows % (aisle + 1) == 1) & ((cols - 5 - apron) % (shelf + 1) < shelf)
    shelves &= (cols >= 5 + apron) & (cols < 24)
    walls[:, 5:] = shelves[:, 5:]
    pickups = ~walls & (np.roll(shelves, 1, axis=0) | np.roll(shelves, -1, axis=0))
    for row in rng.choice([2, 6, 10, 14], rng.integers(2, 5), replace=False):
        length = rng.integers(1, 6)
        _dig(walls, stations, row, length, rng.integers(np.clip(length - 1, 1, 3)))
    return Floor(walls, pickups, stations)


def _dig(walls: np.ndarray, stations: np.ndarray, row: int, length: int, bent: int) -> None:
    """A lane of `length` cells that goes left from column 5, and up for the last `bent` of them."""
    end = 5 - length + bent
    walls[row, end:5] = walls[row - bent : row + 1, end] = False
    stations[row - bent, end] = True
