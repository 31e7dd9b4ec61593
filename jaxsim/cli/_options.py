"""From flags and a config to an env and a policy."""

import os
import pkgutil
import sys
from pathlib import Path
from typing import Any

from jaxsim import train
from jaxsim._baselines import BUILT_IN, built_in
from jaxsim._inputs import OptionError, unknown
from jaxsim.env import Env
from jaxsim.formats.config import Config
from jaxsim.formats.movingai import load_map, load_scenario
from jaxsim.grid._collisions import EXCLUSIVE_RULES
from jaxsim.policy import Policy, as_policy
from jaxsim.registry import make, task_type


def make_env(
    config: Config, player: Policy | None = None, /, **flags: Any
) -> tuple[str, Env[Any, Any], Any]:
    """The id, env and params of `[env]`, overridden by the `flags` that were given.

    If `player` is a checkpoint, it supplies the options of observation that the config leaves out.
    """
    flags = {name: value for name, value in flags.items() if value is not None}
    written = config.env_options()
    if "map" in flags:
        # These describe the config's map, which the flag replaces.
        for name in ("size", "walls", "scen"):
            written.pop(name, None)
    options = written | flags
    try:
        return build_env(options, sight_of(player))
    except OptionError as error:
        if written and error.option not in flags:
            raise config.error("env", error.option, str(error)) from None
        source = f"{options['map']}: " if "map" in options and error.option == "num_agents" else ""
        raise ValueError(f"{source}{error}") from None


def build_env(options: dict[str, Any], defaults: dict[str, Any]) -> tuple[str, Env[Any, Any], Any]:
    """From the keys of an `[env]` table. Of `defaults`, only those that the task has are used."""
    options = dict(options)
    id = _imported(options.pop("id", "Pathfinding-v0"))
    defaults = {name: value for name, value in defaults.items() if hasattr(task_type(id), name)}
    return id, *make(id, **_with_files_loaded(id, defaults | options))


def _imported(id: Any) -> Any:
    """The `Name-v0` of a `module:Name-v0`, once the module has had its chance to register it."""
    if not isinstance(id, str) or ":" not in id:
        return id
    module, _, name = id.partition(":")
    _resolve(f"{module}:", f"the module of {id}", "id")
    return name


def _with_files_loaded(id: str, options: dict[str, Any]) -> dict[str, Any]:
    options = dict(options)
    map_path, scen_path = options.pop("map", None), options.pop("scen", None)
    if map_path is None and scen_path is not None:
        raise OptionError("a scenario needs its map: give --map, or map in [env]", "scen")
    if scen_path is not None:
        distinct = options.get("collisions", task_type(id).collisions) in EXCLUSIVE_RULES
        count = options.get("num_agents")
        options["scenarios"] = load_scenario(map_path, scen_path, count, distinct_starts=distinct)
    elif map_path is not None:
        options["walls"] = load_map(map_path)
    return options


def load_policy(name: str, *, folder: Path = Path()) -> Policy:
    """A built-in policy, a checkpoint (its path is relative to `folder`), or `module:name`."""
    if name in BUILT_IN:
        return built_in(name)
    if name and os.path.exists(folder / name):
        return train.load_policy(folder / name)
    if ":" not in name:
        if os.sep in name:
            raise OptionError(f"there is no checkpoint at {folder / name}", "policy")
        raise OptionError(
            unknown("policy", name, [*BUILT_IN, "a checkpoint", "module:name"]), "policy"
        )
    policy = _resolve(name, f"the policy {name}", "policy")
    if isinstance(policy, type):
        raise OptionError(f"{name} is a class; name an instance of it", "policy")
    return as_policy(policy)


def sight_of(policy: Policy | None) -> dict[str, Any]:
    """The options of observation that a checkpoint was trained with. Empty for other policies."""
    return dict(getattr(policy, "_sight", {}))


def _resolve(name: str, what: str, option: str) -> Any:
    """A user's `module:name`. The module may lie in the current folder."""
    if "" not in sys.path:
        sys.path.insert(0, "")
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, SyntaxError, ValueError) as error:
        raise OptionError(f"cannot load {what}: {error}", option) from None
