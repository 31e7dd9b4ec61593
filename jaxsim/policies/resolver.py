"""The one resolver of policies.

A *source* says which policy is meant: a name (built in, a checkpoint's path or `module:name`), a
table with such a `name` and options, or the policy itself. A list of sources is a group of seeds.
"""

import inspect
import os
import shlex
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxsim.formats.arrays import load_array
from jaxsim.formats.seed_folders import seed_folders
from jaxsim.inputs.user_code import resolve
from jaxsim.inputs.values import OptionError, require_choice, unknown
from jaxsim.policies.lookahead import Lookahead
from jaxsim.policies.pibt import Pibt
from jaxsim.policies.plan_player import Solver
from jaxsim.policies.program_planner import Program
from jaxsim.policies.shielded import Shielded
from jaxsim.policies.simple import Greedy, Random
from jaxsim.policy import Policy, PolicyLike, as_policy

BUILT_IN: dict[str, Callable[[], Policy]] = {
    "random": Random,
    "greedy": Greedy,
    "pibt": Pibt,
    "lookahead": Lookahead,
    "solve": Solver,
}
_PROGRAM = '{name = "planner", command = ["./mine", "{map}", "{scen}", "{plan}"]}'
_OF_A_PROGRAM = "command", "time_limit", "grace"

ReadCheckpoint = Callable[..., Policy]  # the trainer's `load_policy`, which lies in a higher layer


def as_built_in_or_policy(source: PolicyLike | str) -> Policy:
    """For the functions that read no files and import no modules."""
    if not isinstance(source, str):
        return as_policy(source)
    require_choice("policy", source, BUILT_IN)
    return BUILT_IN[source]()


def load_policy(
    source: Any, read_checkpoint: ReadCheckpoint, folder: Path = Path(), shield: bool = False
) -> Policy:
    """One policy. Paths are relative to `folder`. An `OptionError` tells of a bad source."""
    if len(members := members_of(source, folder)) > 1:
        example = name_of(members[0])
        cause = f"{name_of(source)} is a group of {len(members)} policies"
        raise OptionError(f"{cause}; name one of them, such as {example}", "policy")
    (source,) = members
    if isinstance(source, str | os.PathLike):
        policy = _named(os.fspath(source), {}, folder, read_checkpoint)
    elif isinstance(source, Mapping):
        options = dict(source)
        if not isinstance(name := options.pop("name", None), str):
            raise OptionError('a policy\'s table needs a name, as in {name = "pibt"}', "policy")
        if not isinstance(own_shield := options.pop("shield", False), bool):
            raise OptionError(f"shield must be true or false, got {own_shield!r:.60}", "policy")
        policy, shield = _named(name, options, folder, read_checkpoint), shield or own_shield
    else:
        policy = _instance(source, name_of(source))
    return Shielded(policy) if shield and not isinstance(policy, Shielded | Solver) else policy


def is_list(source: Any) -> bool:
    """A named tuple may be a policy."""
    return isinstance(source, list | tuple) and not hasattr(source, "act")


def is_table(source: Mapping[Any, Any]) -> bool:
    """Whether a dict is one policy's name with options, and not several policies by their names."""
    if not isinstance(name := source.get("name"), str):
        return False
    has_value = any(isinstance(value, int | float) for value in source.values())
    options = _options_of(name) if name in BUILT_IN else _OF_A_PROGRAM
    return has_value or not source.keys().isdisjoint(options)


def _options_of(name: str) -> list[str]:
    return [key for key in inspect.signature(BUILT_IN[name]).parameters if key[0] != "_"]


def members_of(source: Any, folder: Path = Path()) -> list[Any]:
    """The sources in a list, or the `seed-S` runs in a folder. Any other source stands alone."""
    if is_list(source):
        if not source:
            raise OptionError("a group of policies cannot be empty", "policy")
        return [member for each in source for member in members_of(each, folder)]
    if isinstance(source, Mapping) and isinstance(source.get("name"), str):
        return [{**source, "name": name} for name in members_of(source["name"], folder)]
    if isinstance(source, str | os.PathLike) and source and source not in BUILT_IN:
        runs = seed_folders(folder / source)
        return [Path(source, run.name).as_posix() for run in runs] or [source]
    return [source]


def name_of(source: Any) -> str:
    """What a row calls a policy that was given no name, such as `pibt(costs=lanes)`."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    if isinstance(source, Mapping):
        options = [f"{key}={spelled(source[key])}" for key in sorted(source) if key != "name"]
        return str(source.get("name")) + (f"({', '.join(options)})" if options else "")
    if is_list(source):
        return "+".join(map(name_of, source))
    return str(getattr(source, "__name__", type(source).__name__.lstrip("_")))


def spelled(option: Any) -> str:
    """As in a config. An array is too long for a name, so its checksum stands for it."""
    if isinstance(option, list) and option and all(isinstance(word, str) for word in option):
        return shlex.join(option)
    if isinstance(option, list | np.ndarray | jax.Array):
        return f"array-{zlib.crc32(str(np.asarray(option, object).tolist()).encode()):08x}"
    return str(option).lower() if isinstance(option, bool) else str(option)


def _named(name: str, options: dict[str, Any], folder: Path, read: ReadCheckpoint) -> Policy:
    if "command" in options and name != "planner":
        raise OptionError(
            f"a program is written {_PROGRAM}, and not with name = {name!r}", "policy"
        )
    if name in BUILT_IN:
        return _built_in(name, options, folder)
    if name == "planner" and (options or not os.path.exists(folder / name)):
        return _program(options, folder)
    is_checkpoint = name and os.path.exists(folder / name)
    for key in options.keys() - (["deterministic"] if is_checkpoint else []):
        cause = f"only a built-in policy takes options such as {key}"
        raise OptionError(f"{cause}: {unknown('built-in policy', name, BUILT_IN)}", "policy")
    if is_checkpoint:
        return read(folder / name, **options)
    if ":" not in name:
        if os.sep in name:
            raise OptionError(f"there is no checkpoint at {folder / name}", "policy")
        choices = *BUILT_IN, "a checkpoint", "module:name"
        raise OptionError(unknown("policy", name, choices), "policy")
    return _instance(resolve(name, f"the policy {name}", "policy"), name)


def _built_in(name: str, options: dict[str, Any], folder: Path) -> Policy:
    for key in options.keys() - (known := _options_of(name)):
        raise OptionError(unknown(f"option of {name}", key, [*known, "shield"]), "policy")
    try:
        arrays = {
            key: load_array(folder / value)
            for key, value in options.items()
            if isinstance(value, str) and value.lower().endswith(".npy")
        }
        return BUILT_IN[name](**options | arrays)
    except ValueError as error:
        raise OptionError(f"the policy {name}: {error}", "policy") from None


def _program(options: dict[str, Any], folder: Path) -> Policy:
    for key in options.keys() - _OF_A_PROGRAM:
        raise OptionError(unknown("option of planner", key, _OF_A_PROGRAM), "policy")
    if "command" not in options:
        raise OptionError(f"a planner needs its command, as in {_PROGRAM}", "policy")
    try:
        program = Program.create(options.get("command"), folder)
        return Solver(options.get("time_limit"), _search=program, _grace=options.get("grace"))
    except ValueError as error:
        raise OptionError(str(error), "policy") from None


def _instance(policy: Any, name: str) -> Policy:
    if isinstance(policy, type):
        raise OptionError(f"{name} is a class; give an instance of it", "policy")
    try:
        return as_policy(policy)
    except ValueError as error:
        raise OptionError(str(error), "policy") from None
