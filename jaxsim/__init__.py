"""A vectorized multi-agent gridworld simulator in JAX."""

import importlib
from typing import Any

from jaxsim import grid
from jaxsim.batch import Batch
from jaxsim.briefing import Briefing
from jaxsim.env import Env
from jaxsim.experiments.functions import cross_play, evaluate, load_env, sweep
from jaxsim.formats.movingai import load_cells, load_map, load_queries, load_scenario
from jaxsim.formats.order_log import OrderLog, load_orders
from jaxsim.formats.plan import load_plan, save_plan
from jaxsim.formats.text_map import text_map
from jaxsim.grid import Outcome
from jaxsim.grid.landmarks import landmark_step
from jaxsim.league.playing import play_league
from jaxsim.league.problem import load_league
from jaxsim.league.reading import check_league
from jaxsim.league.result import LeagueResult
from jaxsim.params import Params
from jaxsim.pogema.benchmark import benchmark_pogema
from jaxsim.policies.collect import Steps, collect
from jaxsim.policies.following import follow_plan
from jaxsim.policies.plan_player import planner
from jaxsim.policies.rollout import rollout
from jaxsim.policy import Policy, host_policy
from jaxsim.registry import make, register
from jaxsim.runtime.disk_cache import keep_compilations
from jaxsim.scenarios import Scenario, stack_scenarios
from jaxsim.scene import Scene
from jaxsim.search.checking import check_plan
from jaxsim.search.paths import distance_fields, shortest_paths
from jaxsim.search.plan import Plan
from jaxsim.search.solver.solve import solve
from jaxsim.state import BatchTimeStep, State, TimeStep

__all__ = [
    "Batch",
    "BatchTimeStep",
    "Briefing",
    "Env",
    "LeagueResult",
    "OrderLog",
    "Outcome",
    "Params",
    "Plan",
    "Policy",
    "Scenario",
    "Scene",
    "State",
    "Steps",
    "TimeStep",
    "benchmark_pogema",
    "check_league",
    "check_plan",
    "collect",
    "cross_play",
    "distance_fields",
    "evaluate",
    "follow_plan",
    "grid",
    "host_policy",
    "keep_compilations",
    "landmark_step",
    "load_cells",
    "load_env",
    "load_league",
    "load_map",
    "load_orders",
    "load_plan",
    "load_queries",
    "load_scenario",
    "make",
    "planner",
    "play_league",
    "register",
    "rollout",
    "save_plan",
    "shortest_paths",
    "solve",
    "stack_scenarios",
    "sweep",
    "text_map",
]


def __getattr__(name: str) -> Any:
    """These packages would slow down `import jaxsim`, so they load on first use."""
    if name in ("adapters", "policies", "render", "testing", "train"):
        return importlib.import_module(f"jaxsim.{name}")
    raise AttributeError(f"module 'jaxsim' has no attribute {name!r}")
