"""Tasks by id. A task's module is imported only when it is made."""

import dataclasses
import re
from typing import Any, cast

import gymnasium

from jaxsim.env import Env
from jaxsim.inputs.user_code import resolve
from jaxsim.inputs.values import OptionError, unknown
from jaxsim.params import param_defaults
from jaxsim.presets import read_preset
from jaxsim.runtime.compilations import make_room_to_compile
from jaxsim.runtime.memory import require_memory
from jaxsim.scenarios.scenario import as_walls
from jaxsim.scenarios.stacking import Capacity, as_stack

_tasks: dict[str, str | type[Env[Any, Any]]] = {}
_defaults: dict[str, dict[str, Any]] = {}


def register(id: str, task: str | type[Env[Any, Any]], **defaults: Any) -> None:
    """Register a task with `make` and the commands, and with Gymnasium as `jaxsim/<id>`.

    Args:
        id: A name and a version, such as "Mowing-v0".
        task: A subclass of `Env`, or the string "module:Class", which is imported on first use.
        **defaults: Options that `make` takes where it is given none, such as a `text_map`'s planes.

    Raises:
        ValueError: The id has another form, or a class of another name is registered under it.
    """
    if not re.fullmatch(r"\w[\w.-]*-v\d+", id):
        raise ValueError(f"an env id looks like Name-v0, got {id!r}")
    if not isinstance(task, str) and not (isinstance(task, type) and issubclass(task, Env)):
        raise ValueError(f'a task is a subclass of jaxsim.Env or "module:Class", got {task!r}')
    # A notebook cell that is run again defines a new class under the old name.
    if id in _tasks and _entry_point(_tasks[id]) != _entry_point(task):
        raise ValueError(f"{id} is already registered, as {_entry_point(_tasks[id])}")
    _tasks[id], _defaults[id] = task, defaults
    if f"jaxsim/{id}" not in gymnasium.registry:
        gymnasium.register(
            f"jaxsim/{id}",
            entry_point="jaxsim.adapters.gymnasium:from_id",
            vector_entry_point="jaxsim.adapters.gymnasium_vector:from_id",
            kwargs={"task_id": id},
        )


def _entry_point(task: str | type) -> str:
    return task if isinstance(task, str) else f"{task.__module__}:{task.__qualname__}"


def registered_ids() -> list[str]:
    return sorted(_tasks)


def id_of(env: Env[Any, Any]) -> str:
    """The id that an env's class is registered under, or else the name of the class."""
    ids = (id for id in registered_ids() if task_type(id) is type(env))
    return next(ids, type(env).__name__)


def task_type(id: str) -> type[Env[Any, Any]]:
    """The class of a `Name-v0`, a preset, or a `module:Name-v0` whose module registers it."""
    id, _ = read_preset(id, _tasks)
    if not isinstance(id := imported_id(id), str) or id not in _tasks:
        raise OptionError(unknown("env id", id, _tasks), "id")
    if isinstance(task := _tasks[id], str):
        return cast("type[Env[Any, Any]]", resolve(task, f"the task {id}", "id", from_here=False))
    return task


def imported_id(id: Any, from_here: bool = False) -> Any:
    """The `Name-v0` of a `module:Name-v0`, once the module has had its chance to register it."""
    if not isinstance(id, str) or ":" not in id or read_preset(id)[1]:
        return id
    module, _, name = id.partition(":")
    resolve(f"{module}:", f"the module of {id}", "id", from_here)
    return name


def _require_radius_applies(env: Env[Any, Any]) -> None:
    task = type(env)
    has_own_view = task.window_view is not Env.window_view and task.observe is Env.observe
    if has_own_view and env.view_radius != task.view_radius:
        usual = dataclasses.replace(env, view_radius=task.view_radius)
        if usual.window_view == env.window_view:
            cause = f"{task.__name__} has a view of its own, which view_radius does not change"
            raise OptionError(cause, "view_radius")


def make(id: str, **options: Any) -> tuple[Env[Any, Any], Any]:
    """Create a task's env and params.

    Args:
        id: A registered id, such as "Pathfinding-v0". For "module:Name-v0", the module that
            registers it is imported first. A preset, such as "Foraging-8x8-2p-2f-coop-v3", stands
            for a task with the options that the id spells out.
        **options: Fields of the task's `Env` or `Params`, which override a preset's. `walls` sets
            the default of `size`. `scenarios` sets those of `size`, `num_agents` and the number of
            landmarks.

    Returns:
        The pair `(env, params)`.

    Raises:
        ValueError: The id or an option is unknown, a value is invalid, or a world cannot fit in
            memory.
    """
    make_room_to_compile()
    task = task_type(id)
    registered = dict(_defaults.get(id.rpartition(":")[2], {}))
    if options.get("scenarios") is not None or options.get("walls") is not None:
        # The map that is given replaces the task's, and scenarios bring their own agents.
        counts = ["num_agents"] if options.get("scenarios") is not None else []
        for name in ("scenarios", "walls", "size", *counts):
            registered.pop(name, None)
    if registered.get("walls") is not None and "layout" in options and "walls" not in options:
        raise OptionError(f"{id} has a map of its own: for a layout, give walls=None too", "layout")
    options = registered | options
    env_names = {field.name for field in dataclasses.fields(task)}
    defaults = param_defaults(task.params_type)
    for name in options:
        if name not in env_names and name not in defaults:
            raise OptionError(unknown(f"option of {id}", name, [*env_names, *defaults]), name)

    implied: dict[str, Any] = {}
    if options.get("scenarios") is not None:
        options["scenarios"] = as_stack(options["scenarios"])
        room = Capacity.of(options["scenarios"])
        implied = {
            "size": room[:2],
            "num_agents": room.agents,
            task.landmarks_option: room.landmarks,
        }
    elif options.get("walls") is not None:
        options["walls"] = as_walls(options["walls"])
        implied = {"size": options["walls"].shape}

    options = read_preset(id, _tasks)[1] | implied | options
    env = task(**{name: value for name, value in options.items() if name in env_names})
    _require_radius_applies(env)
    require_memory("one world", env._least_bytes())
    values = defaults | {"num_active": env.num_agents}
    values |= {name: value for name, value in options.items() if name in defaults}
    return env, task.params_type(_env=env).replace(**values)


register("Battle-v0", "jaxsim.envs.battle:Battle")
register("Delivery-v0", "jaxsim.envs.delivery:Delivery")
register("Fleet-v0", "jaxsim.envs.fleet:Fleet")
register("Foraging-v0", "jaxsim.envs.foraging:Foraging")
register("Landmarks-v0", "jaxsim.envs.landmarks:Landmarks")
register("Pathfinding-v0", "jaxsim.envs.pathfinding:Pathfinding")
register("RobotWarehouse-v0", "jaxsim.envs.robot_warehouse:RobotWarehouse")
register("Tag-v0", "jaxsim.envs.tag:Tag")
