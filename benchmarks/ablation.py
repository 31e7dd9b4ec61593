"""What Lookahead loses without each of its heuristics, on generated floors.

A setting that only scales a heuristic, such as `doubling`, is tried with that heuristic.
"""

from collections.abc import Callable
from typing import Any
from unittest.mock import patch

from benchmarks.crowds import SEEDS, floor, played
from benchmarks.race import Report
from benchmarks.search import Figures
from jaxsim.policies import Lookahead
from jaxsim.search.lookahead import host
from jaxsim.search.lookahead.settings import SETTINGS, WITH_ONE_GOAL

_NEVER = 10**6
_POLICY = Lookahead(rounds=2)


def packed() -> Any:
    floors = [floor("random", 0.97, 20, seed) for seed in SEEDS]
    return played("Fleet-v0", floors, Lookahead(rounds=6), 400)[0]["throughput"]


def crowded() -> Any:
    floors = [floor("random", 0.75, 16, seed) for seed in SEEDS]
    return played("Fleet-v0", floors, _POLICY, 500)[0]["throughput"]


def half_full() -> Any:
    floors = [floor("random", 0.5, 28, seed) for seed in SEEDS]
    return played("Fleet-v0", floors, _POLICY, 400)[0]["throughput"]


def sparse() -> Any:
    floors = [floor("random", 0.25, 16, seed) for seed in SEEDS]
    return played("Fleet-v0", floors, Lookahead(rounds=12), 300)[0]["throughput"]


def lanes() -> Any:
    """Some of the robots are idle."""
    mazes = [floor("loops", 0.3, 15, SEEDS[0] + world) for world in range(6)]
    return played("Delivery-v0", mazes, _POLICY, 400, arrival_rate=0.3)[0]["served"]


def one_goal() -> Any:
    mazes = [floor("loops", 0.25, 19, SEEDS[0] + world) for world in range(24)]
    return 1 / played("Pathfinding-v0", mazes, _POLICY, 128)[0]["sum_of_costs"]


# The changes that take a heuristic away, under the experiment in which it mattered most. Each
# experiment scores its floors, and more is better.
WITHOUT: dict[Callable[[], Any], dict[str, dict[str, Any]]] = {
    # Each of the two partly stands in for the other.
    packed: {"skipping": {"skipping": 0.0}, "heat and skipping": {"heat": 0, "skipping": 0.0}},
    crowded: {
        "short horizons": {"horizon": (15.0,) * 3},
        "steepness": {"steepness": (0.0,) * 3},
        "jam_distance": {"jam_distance": 0},
        "jam_radius": {"jam_radius": 0},
        "giving_way": {"giving_way": _NEVER},
        "nudges": {"most_nudged": 0},
        "turning_tail": {"turning_tail": SETTINGS.stepping_tail},
        "right_of_way": {"right_of_way": 0.0},
    },
    half_full: {"oncoming_cost": {"oncoming_cost": (0.0,) * 3}},
    sparse: {"member_price": {"member_price": 0}, "fading": {"fading": 0.0}},
    lanes: {
        "idle_weight": {"idle_weight": 1.0},
    },
    one_goal: {
        "long horizons": {"horizon": (4.0,) * 3},
        "patience": {"patience": _NEVER},
        "team_patience": {"team_patience": _NEVER},
        "chains": {"most_pushed": 1},
        "highest_price": {"highest_price": 0},
        "beam": {"beam": 0},
    },
}


def ablation() -> Report:
    figures: Figures = {}
    for experiment, heuristics in WITHOUT.items():
        figures |= losses(experiment, heuristics)
    return {}, figures


def losses(experiment: Callable[[], Any], heuristics: dict[str, dict[str, Any]]) -> Figures:
    """The mean score without each heuristic over that with all, and its error over the floors."""
    figures, with_all = {}, experiment()
    for name, changes in heuristics.items():
        lifelong, one_goal = (each._replace(**changes) for each in (SETTINGS, WITH_ONE_GOAL))
        with patch.multiple(host, SETTINGS=lifelong, WITH_ONE_GOAL=one_goal):
            gains = (experiment() - with_all) / with_all.mean()
        label = f"{experiment.__name__}, without {name}"
        figures[label] = float(1 + gains.mean())
        figures[f"{label}: standard error"] = float(gains.std(ddof=1) / len(gains) ** 0.5)
    return figures
