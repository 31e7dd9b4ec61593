"""What Lookahead loses without each of its heuristics, on generated floors."""

from typing import Any
from unittest.mock import patch

import jax
import numpy as np

import jaxsim
from benchmarks.race import Report
from jaxsim.policies import Lookahead
from jaxsim.search._lookahead import host
from jaxsim.search._lookahead.settings import SETTINGS, WITH_ONE_GOAL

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
    "one goal": {
        "long horizons": {"horizon": (4.0,) * 3},
        "patience": {"patience": _NEVER},
        "team_patience": {"team_patience": _NEVER},
        "dead_end_cost": {"dead_end_cost": 0},
        "heat": {"heat": 0},
        "chains": {"most_pushed": 1},
        "member_price": {"member_price": 0},
        "short_notice": {"short_notice": 0},
        "fading": {"fading": 0.0},
    },
}
_SEED = 100


def ablation() -> Report:
    """Each figure is over that with all heuristics: a throughput, or a sum of costs."""
    crowded = [_floor("random", 0.75, 32, _SEED)]
    mazes = [_floor("loops", 0.3, 17, _SEED + world) for world in range(48)]
    experiments = {
        "crowded": ("Fleet-v0", crowded, 800, "throughput"),
        "one goal": ("Pathfinding-v0", mazes, 96, "sum_of_costs"),
    }
    figures = {}
    for floor, (*task, metric) in experiments.items():
        whole = _played(*task)[metric].mean()
        for name, changes in WITHOUT[floor].items():
            lifelong, one_goal = (each._replace(**changes) for each in (SETTINGS, WITH_ONE_GOAL))
            with patch.multiple(host, SETTINGS=lifelong, WITH_ONE_GOAL=one_goal):
                figures[f"{metric} without {name}"] = float(_played(*task)[metric].mean() / whole)
    return {}, figures


def _floor(layout: str, share: float, side: int, seed: int) -> jaxsim.Scenario:
    env, params = jaxsim.make("Fleet-v0", size=side, num_agents=1, layout=layout, density=0.2)
    state, _ = env.reset(jax.random.key(seed), params)
    walls = np.asarray(jaxsim.distance_fields(state.walls, state.positions)[0] < 0)
    free, rng = np.argwhere(~walls), np.random.default_rng(seed)
    starts, goals = (rng.permutation(free)[: int(share * len(free))] for _ in range(2))
    return jaxsim.Scenario.create(walls=walls, starts=starts, goals=goals)


def _played(id: str, floors: list[jaxsim.Scenario], steps: int) -> dict[str, Any]:
    env, params = jaxsim.make(id, scenarios=floors, max_steps=steps, observation="none")
    batch, key = jaxsim.Batch(env, len(floors), autoreset="off"), jax.random.key(0)
    state, _ = jaxsim.rollout(key, batch, Lookahead(rounds=4), params, steps, scenarios=floors)
    return jax.device_get(jax.vmap(env.metrics)(state))
