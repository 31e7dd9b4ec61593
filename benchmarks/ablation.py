"""What Lookahead loses without each of its heuristics, on generated floors."""

from typing import Any
from unittest.mock import patch

import jax
import numpy as np

import jaxsim
from benchmarks.race import Report
from jaxsim.policies import Lookahead
from jaxsim.search._lookahead import host

_NEVER = 10**6
WITHOUT: dict[str, dict[str, Any]] = {
    "long horizons": {"horizon": (4.0,) * 3},
    "short horizons": {"horizon": (15.0,) * 3},
    "steepness": {"steepness": (0.0,) * 3},
    "oncoming_cost": {"oncoming_cost": 0},
    "jam_distance": {"jam_distance": 0},
    "jam_radius": {"jam_radius": 0},
    "patience": {"patience": _NEVER},
    "giving_way": {"giving_way": _NEVER},
    "team_patience": {"team_patience": _NEVER},
    "dead_end_cost": {"dead_end_cost": 0},
    "heat": {"heat": 0},
    "nudges": {"most_nudged": 0},
    "skipping": {"skipping": 0.0},
    "chains": {"most_pushed": 1},
    "member_price": {"member_price": 0},
    "short_notice": {"short_notice": 0},
    "fading": {"fading": 0.0},
}
# A layout, and the share of its free cells that robots hold.
FLOORS = ("random", 0.2), ("random", 0.55), ("random", 0.9), ("rooms", 0.5), ("loops", 0.35)
FLOORS += (("maze", 0.25),)
_SIDE, _STEPS, _ONE_GOAL_WORLDS = 24, 400, 32


def ablation(seed: int = 0) -> Report:
    """Each floor's throughput over that with all heuristics, and the CSR with one goal each."""
    lifelong = [_floor(*each, _SIDE, seed) for each in FLOORS]
    crowds = [_floor("loops", 0.3, 17, seed + world) for world in range(_ONE_GOAL_WORLDS)]
    figures, whole = {}, None
    for name, changes in {"nothing": {}, **WITHOUT}.items():
        settings = {key: vars(host)[key]._replace(**changes) for key in ("SETTINGS", "WITH_ONE_GOAL")}
        with patch.multiple(host, **settings):
            throughputs = _played("Fleet-v0", lifelong, _STEPS)["throughput"]
            solved = _played("Pathfinding-v0", crowds, 96)["success"].mean()
        whole = throughputs if whole is None else whole
        for (layout, share), ratio in zip(FLOORS, throughputs / whole, strict=True):
            figures[f"without {name}: {layout} {share}"] = float(ratio)
        figures[f"without {name}: CSR"] = float(solved)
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
