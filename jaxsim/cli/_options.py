"""From flags and a config to an env and a policy."""

import pkgutil
import sys
from typing import Any

from jaxsim._baselines import BUILT_IN, built_in
from jaxsim._inputs import OptionError, unknown
from jaxsim.env import Env
from jaxsim.formats.config import Config
from jaxsim.formats.movingai import load_map, load_scenario
from jaxsim.policy import Policy, as_policy
from jaxsim.registry import make, task_type


def make_env(config: Config, **flags: Any) -> tuple[str, Env[Any, Any], Any]:
    """The id, env and params of `[env]`, overridden by the `flags` that were given."""
    flags = {name: value for name, value in flags.items() if value is not None}
    written = config.env_options()
    if "map" in flags:
        # These describe the config's map, which the flag replaces.
        for name in ("size", "walls", "scen"):
            written.pop(name, None)
    options = written | flags
    id = options.pop("id", "Pathfinding-v0")
    try:
        return id, *make(id, **_with_files_loaded(id, options))
    except OptionError as error:
        if written and error.option not in flags:
            raise config.error("env", error.option, str(error)) from None
        source = f"{options['map']}: " if "map" in options and error.option == "num_agents" else ""
        raise ValueError(f"{source}{error}") from None


def _with_files_loaded(id: str, options: dict[str, Any]) -> dict[str, Any]:
    options = dict(options)
    map_path, scen_path = options.pop("map", None), options.pop("scen", None)
    if map_path is None and scen_path is not None:
        raise OptionError("a scenario needs its map: give --map, or map in [env]", "scen")
    if scen_path is not None:
        distinct = options.get("collisions", task_type(id).collisions) != "none"
        count = options.get("num_agents")
        options["scenarios"] = load_scenario(map_path, scen_path, count, distinct_starts=distinct)
    elif map_path is not None:
        options["walls"] = load_map(map_path)
    return options


def load_policy(name: str) -> Policy:
    """A built-in policy, or a user's `module:name`, which may lie in the current folder."""
    if name in BUILT_IN:
        return built_in(name)
    if ":" not in name:
        raise OptionError(unknown("policy", name, [*BUILT_IN, "module:name"]), "policy")
    sys.path.insert(0, "")
    try:
        policy = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, SyntaxError, ValueError) as error:
        raise OptionError(f"cannot load the policy {name}: {error}", "policy") from None
    if isinstance(policy, type):
        raise OptionError(f"{name} is a class; name an instance of it", "policy")
    return as_policy(policy)
