"""Who plays a sweep, and how the CSV tells the players apart."""

import json
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax

from jaxsim.experiments.sweep.instances import Label, SweepTable
from jaxsim.formats.config import Config
from jaxsim.inputs.fingerprints import Content
from jaxsim.policies.checkpoint_checks import require_observation
from jaxsim.policies.plan_player import Solver
from jaxsim.policies.sources import name_of
from jaxsim.policies.steering import Steering
from jaxsim.policy import Policy
from jaxsim.runtime.compilations import forget_edited_code
from jaxsim.trials.env_from_config import make_env
from jaxsim.trials.lineup import Lineup

_SET_BY_THE_SWEEP = ("map", "scen", "size", "walls", "scenarios", "num_agents")
_CLASSICAL = "stay", False, "sum_of_costs"


class PlanRules(NamedTuple):
    on_goal: str
    turning: bool


def plan_rules(config: Config) -> PlanRules:
    """Those of the task in `[env]`. Of a lifelong one, a planner takes the first goals."""
    for name in filter(config.env_options().__contains__, _SET_BY_THE_SWEEP):
        raise config.error("env", name, f"{name} comes from the sweep's files; leave it out")
    for name in ("start_cells", "goal_cells", "orders"):
        if isinstance(config.env_options().get(name), str):
            cause = f"a sweep plays .scen files, and takes no {name}; an evaluation does"
            raise config.error("env", name, cause)
    _, env, params = make_env(config)
    forget_edited_code(type(env))
    task = jax.eval_shape(env.briefing, jax.eval_shape(env.reset, jax.random.key(0), params)[0])
    return PlanRules("vanish" if task.vanishes else "stay", task.headings is not None)


def read_players(
    config: Config, table: SweepTable, policies: Any, rules: PlanRules
) -> tuple[dict[Label, Policy], dict[Label, Content]]:
    """The players and their content. `policies` replace the table's, unless they are None."""
    players, contents = dict[Label, Policy](), dict[Label, Content]()
    groups = Lineup(policies, table.shield, config, "sweep", table.policies).groups(as_seeds=False)
    for name, group in groups.items():
        for index, (source, policy) in enumerate(group):
            identity = _identity(name, source, index if len(group) > 1 else None)
            if isinstance(policy, Solver):
                solver = policy.within(table.time_limit, table.max_iterations)
                solver.require_served(rules.turning)
                _require_plannable(config, name)
                limits = {"time_limit": solver.time_limit, "max_iterations": solver.max_iterations}
                own = rules._asdict() | {"objective": solver.objective}
                unusual = {key: x for key, x in own.items() if x not in _CLASSICAL}
                players[label := Label(name, _spelled(limits | unusual | identity))] = solver
                contents[label] = Content(solver)
                continue
            # A fault in [env] is the config's, and must not become an error in every row.
            _, env, params = make_env(config, policy)
            require_observation(policy, env, f"the policy {name}")
            settings = config.env_options() | identity | {"shield": table.shield or None}
            players[label := Label(name, _spelled(settings))] = policy
            contents[label] = Content(policy, env, params)
    return players, contents


def _require_plannable(config: Config, name: str) -> None:
    """A planner's row is that of its plan, which is not played in the task."""
    _, env, params = make_env(config)

    def check(key: jax.Array) -> None:
        world = Steering.of(env.reset(key, params)[0], params)
        world.require_goals(name)
        world.require_following(name)

    jax.eval_shape(check, jax.random.key(0))
    if config.env_options().get("delay_probability"):
        cause = f"a sweep does not play the plans of {name}, so their costs would have no delays"
        raise config.error("env", "delay_probability", f"{cause}. An evaluation plays them")


def _identity(name: str, source: Any, member: int | None) -> dict[str, Any]:
    """What a row's `settings` must add to the name, to tell the players apart."""
    if isinstance(source, str | os.PathLike | Mapping):
        return {} if name_of(source) == name else {"policy": name_of(source)}
    return {"member": member}


def _spelled(settings: dict[str, Any]) -> str:
    given = {name: value for name, value in sorted(settings.items()) if value is not None}
    return " ".join(
        f"{name}={value if isinstance(value, str) else json.dumps(value, default=str)}"
        for name, value in given.items()
    )
