"""What Lookahead loses without each of its heuristics, on generated floors."""

from typing import Any
from unittest.mock import patch

from benchmarks.crowds import SEEDS, floor, played
from benchmarks.race import Report
from jaxsim.policies import Lookahead
from jaxsim.search.lookahead import host
from jaxsim.search.lookahead.settings import SETTINGS, WITH_ONE_GOAL

_NEVER = 10**6
# The changes that take a heuristic away, under the floor on which it mattered most in other seeds.
WITHOUT: dict[str, dict[str, dict[str, Any]]] = {
    "crowded": {
        "short horizons": {"horizon": (15.0,) * 3},
        "steepness": {"steepness": (0.0,) * 3},
        "oncoming_cost": {"oncoming_cost": 0},
        "jam_distance": {"jam_distance": 0},
        "jam_radius": {"jam_radius": 0},
        "giving_way": {"giving_way": _NEVER},
        "nudges": {"most_nudged": 0},
        "skipping": {"skipping": 0.0},
    },
    "pockets": {
        "pocket_distance": {"pocket_distance": 0},
        "leaving": {"leaving": (0.0,) * 3},
    },
    "one goal": {
        "long horizons": {"horizon": (4.0,) * 3},
        "patience": {"patience": _NEVER},
        "team_patience": {"team_patience": _NEVER},
        "heat": {"heat": 0},
        "chains": {"most_pushed": 1},
        "member_price": {"member_price": 0},
        "fading": {"fading": 0.0},
    },
}


def ablation() -> Report:
    """Each figure is over that with all heuristics: a throughput, or a sum of costs."""
    crowded = [floor("random", 0.75, 24, seed) for seed in SEEDS]
    pockets = [floor(layout, 0.6, 21, seed) for layout in ("maze", "loops") for seed in SEEDS]
    mazes = [floor("loops", 0.25, 19, SEEDS[0] + world) for world in range(64)]
    experiments = {
        "crowded": ("Fleet-v0", crowded, 800, {}, "throughput"),
        "pockets": ("Pathfinding-v0", pockets, 800, {"on_goal": "next"}, "throughput"),
        "one goal": ("Pathfinding-v0", mazes, 128, {}, "sum_of_costs"),
    }
    figures = {}
    for kind, (id, floors, steps, options, metric) in experiments.items():
        means = {}
        for name, changes in ({"nothing": {}} | WITHOUT[kind]).items():
            lifelong, one_goal = (each._replace(**changes) for each in (SETTINGS, WITH_ONE_GOAL))
            with patch.multiple(host, SETTINGS=lifelong, WITH_ONE_GOAL=one_goal):
                metrics, _ = played(id, floors, Lookahead(rounds=2), steps, **options)
            means[name] = float(metrics[metric].mean())
        for name in WITHOUT[kind]:
            figures[f"{kind}: {metric} without {name}"] = means[name] / means["nothing"]
    return {}, figures
