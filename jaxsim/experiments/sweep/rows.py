"""One instance of a sweep, run and turned into a row."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxsim.experiments.sweep.inputs import Inputs
from jaxsim.experiments.sweep.instances import SweepInstance
from jaxsim.experiments.sweep.players import PlanRules
from jaxsim.formats.config import Config
from jaxsim.formats.movingai import load_scenario
from jaxsim.formats.sweep_results import COLUMNS, FRACTION_COLUMNS, NUMBER_COLUMNS
from jaxsim.inputs.limits import MAX_SIDE
from jaxsim.policies.driver import OnProgress
from jaxsim.policies.episodes import episode_batch, mean_metrics, play_episodes
from jaxsim.policies.habits import rules_behind
from jaxsim.policies.plan_player import Solver
from jaxsim.policies.user_planner import CRASH
from jaxsim.policy import Policy
from jaxsim.scenarios.classical import facing_right
from jaxsim.scenarios.scenario import Scenario
from jaxsim.scenarios.stacking import Capacity, pad
from jaxsim.search.distances.graph import bucket
from jaxsim.search.plan import Plan
from jaxsim.search.solver.solve import lower_bound
from jaxsim.trials.env_from_config import make_env
from jaxsim.trials.runner import Row, Trial


def sweep_trial(
    config: Config,
    instance: SweepInstance,
    policy: Policy,
    inputs: Inputs,
    rules: PlanRules,
    on_error: Callable[[Exception], None],
) -> Trial:
    def play(on_progress: OnProgress) -> tuple[Row, bool]:
        if not instance.scen:
            raise ValueError("no scenario file matches this map")
        folder, is_invalid, made_from = config.path.parent, False, inputs.watch(instance)
        scenario = load_scenario(folder / instance.map, folder / instance.scen, instance.agents)
        posed = facing_right(scenario) if rules.turning else scenario
        if isinstance(policy, Solver):
            row = _row_of_plan(plan := policy.plan(posed, instance.seed, rules.on_goal))
            # A user's planner hands over only its last plan.
            if plan.history and policy._search is None:
                row["first_plan_seconds"] = plan.history[0][0]
        else:
            row, is_invalid = _play(config, scenario, posed, policy, instance.seed, on_progress)
        rounded = {name: round(x, 4) if isinstance(x, float) else x for name, x in row.items()}
        return instance._asdict() | rounded | {"inputs": made_from()}, is_invalid

    def row_of_error(error: Exception) -> Row:
        on_error(error)
        kind = "" if isinstance(error, ValueError) else f"{type(error).__name__}: "
        reason = kind + " ".join(str(error).split())[-500:]
        return instance._asdict() | {"status": "error", "reason": reason}

    return Trial(instance.policy, play, row_of_error)


def _row_of_plan(plan: Plan) -> Row:
    names = "sum_of_costs", "lower_bound", "makespan", "seconds", "compile_seconds"
    numbers = {name: getattr(plan, name) for name in names if getattr(plan, name) >= 0}
    numbers["cpu_seconds"] = plan.cpu_seconds
    failure = "crashed" if plan.reason.startswith(CRASH) else "unsolved"
    return {"status": "solved" if plan.solved else failure, "reason": plan.reason, **numbers}


def _play(
    config: Config,
    scenario: Scenario,
    posed: Scenario,
    policy: Policy,
    seed: int,
    on_progress: OnProgress,
) -> tuple[Row, bool]:
    _, env, params = make_env(config, policy, scenarios=_padded(scenario, policy))
    played = play_episodes(jax.random.key(seed), episode_batch(env, 1), policy, params, on_progress)
    row: Row = mean_metrics([played]) | {"status": "played", "notes": rules_behind(policy, env)}
    row |= {name: x.item() for name, x in played.metrics.items() if x.dtype.kind != "f"}
    row |= {name: getattr(played, name) for name in ("seconds", "cpu_seconds", "compile_seconds")}
    if "success" in row:
        row["status"] = "solved" if row["success"] else "unsolved"
        if abs(np.asarray(env.moves)).sum(axis=1).max() <= 1:  # longer moves can beat it
            row["lower_bound"] = lower_bound(posed)
    return row, played.invalid_actions


def _padded(scenario: Scenario, policy: Policy) -> Scenario:
    """To one of a few shapes, so that instances share compilations."""
    room = Capacity.of(scenario)
    # A policy with a table [H, W, K] of the map, such as PIBT's costs, needs that very shape.
    if not any(np.shape(leaf)[:-1] == room[:2] for leaf in jax.tree.leaves(policy)):
        height, width = (min(bucket(side), MAX_SIDE) for side in room[:2])
        room = room._replace(height=height, width=width)
    return pad(scenario, room._replace(agents=bucket(room.agents)))


def with_numbers(row: dict[str, str]) -> dict[str, Any]:
    """The sweep's own columns of `row`, with numbers in place of their text, or None."""
    numbers: dict[str, float | None] = {}
    for column in ("agents", "seed", *NUMBER_COLUMNS):
        value = float(row[column]) if row[column] else None
        is_count = value is not None and column not in FRACTION_COLUMNS and value.is_integer()
        numbers[column] = int(float(row[column])) if is_count else value
    return {column: row[column] for column in COLUMNS} | numbers
