"""From flags and a config to an env."""

from typing import Any

from jaxsim.env import Env
from jaxsim.files.reading import FileError
from jaxsim.formats.config import Config
from jaxsim.formats.kiva import is_task_file, read_robots
from jaxsim.formats.movingai import load_cells, load_map, load_scenario
from jaxsim.formats.order_log import load_orders
from jaxsim.grid.collisions import EXCLUSIVE_RULES
from jaxsim.inputs.values import OptionError
from jaxsim.params import param_defaults
from jaxsim.policies.training_record import training_of
from jaxsim.policy import Policy
from jaxsim.presets import read_preset
from jaxsim.registry import imported_id, make, registered_ids, task_type
from jaxsim.task_base.arguments import observation_options_of


def make_env(
    config: Config, player: Policy | None = None, /, **flags: Any
) -> tuple[str, Env[Any, Any], Any]:
    """The id, env and params of `[env]`, overridden by the `flags` that were given.

    `player` supplies the options of observation that the config leaves out.
    """
    flags = {name: value for name, value in flags.items() if value is not None}
    written = config.env_options()
    if "map" in flags:
        # These describe the config's map, which the flag replaces.
        for name in ("size", "walls", "scen"):
            written.pop(name, None)
    options = written | flags
    try:
        return build_env(options, player)
    except OptionError as error:
        if written and error.option not in flags:
            raise config.error("env", error.option, str(error)) from None
        source = f"{options['map']}: " if "map" in options and error.option == "num_agents" else ""
        raise ValueError(f"{source}{error}") from None


def build_env(options: dict[str, Any], player: Policy | None) -> tuple[str, Env[Any, Any], Any]:
    """From the keys of an `[env]` table. They override those that `player` declares."""
    options, defaults = dict(options), observation_options_of(player)
    usual = "Delivery-v0" if "orders" in options else "Pathfinding-v0"
    id = imported_id(options.pop("id", usual), from_here=True)
    options = _with_files_loaded(id, options)
    if read_preset(id, registered_ids())[1]:
        defaults = {}  # a preset's id names its observation too, so no policy may change that
    try:
        return id, *make(id, **defaults | options)
    except FileError:
        raise  # it names its own file
    except ValueError as error:
        # A task's own checks name no option. They are traced to the table as a whole.
        option = getattr(error, "option", "")
        inherited = option in defaults.keys() - options.keys()
        needed = "the checkpoint was trained on" if training_of(player) else "the policy needs"
        context = f"{id} cannot show what {needed}: " if inherited else ""
        raise OptionError(f"{context}{error}", option) from None


def _with_files_loaded(id: str, options: dict[str, Any]) -> dict[str, Any]:
    options = dict(options)
    map_path, scen_path = options.pop("map", None), options.pop("scen", None)
    if map_path is None and scen_path is not None:
        raise OptionError("a scenario needs its map: give --map, or map in [env]", "scen")
    if scen_path is not None:
        if task_type(id).landmarks_option:
            cause = f"{id} needs more than a .scen file's starts and goals: give the map alone"
            raise OptionError(cause, "scen")
        distinct = options.get("collisions", task_type(id).collisions) in EXCLUSIVE_RULES
        count = options.get("num_agents")
        options["scenarios"] = load_scenario(map_path, scen_path, count, distinct_starts=distinct)
    elif map_path is not None and is_task_file(options.get("orders")):
        options = _kiva_instance(map_path, options)
    elif map_path is not None:
        options["walls"] = load_map(map_path)
    for name, letters in options.items():
        if name.endswith("_cells") and isinstance(letters, str) and _is_plane(id, name):
            options[name] = _marked_cells(name, letters, map_path)
    return options


def _kiva_instance(map_path: Any, options: dict[str, Any]) -> dict[str, Any]:
    """By default it has the papers' rules: no turning, and any released task may be assigned."""
    if "order_times" in options:
        raise OptionError("a .task file has its own times, so leave out order_times", "order_times")
    orders, times, _ = load_orders(options["orders"], map_path)
    robots = read_robots(map_path, options.get("num_agents"))
    rules = {"turning": False, "pool": len(orders)}
    return rules | options | {"scenarios": robots, "orders": orders, "order_times": times}


def _is_plane(id: str, name: str) -> bool:
    return param_defaults(task_type(id).params_type).get(name, 0) is None


def _marked_cells(name: str, letters: str, map_path: Any) -> Any:
    if map_path is None:
        raise OptionError(f"{name} names letters of a map: give --map, or map in [env]", name)
    try:
        return load_cells(map_path, letters)
    except ValueError as error:
        raise OptionError(f"{name}: {error}", name) from None
