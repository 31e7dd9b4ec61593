"""The one resolver: from a source, as `sources.py` describes it, to a policy."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from jaxsim.files.reading import FilePath
from jaxsim.formats.arrays import load_array
from jaxsim.inputs.user_code import resolve
from jaxsim.inputs.values import OptionError, unknown
from jaxsim.policies.built_in import BUILT_IN, OPTIONS_OF_A_PROGRAM, options_of
from jaxsim.policies.plan_player import Solver
from jaxsim.policies.program_planner import Program
from jaxsim.policies.shielded import Shielded
from jaxsim.policies.sources import members_of, name_of
from jaxsim.policy import Policy, as_policy

_PROGRAM = '{name = "planner", command = ["./mine", "{map}", "{scen}", "{plan}"]}'

ReadCheckpoint = Callable[..., Policy]  # the trainer's `load_policy`, which lies in a higher layer


def load_policy(
    source: Any, read_checkpoint: ReadCheckpoint, folder: Path = Path(), shield: bool = False
) -> Policy:
    """One policy. Paths are relative to `folder`. An `OptionError` tells of a bad source."""
    source = _only_member(source, folder)
    if isinstance(source, str | os.PathLike | Mapping):
        name, options, own_shield = _as_table(source)
        policy, shield = _named(name, options, folder, read_checkpoint), shield or own_shield
    else:
        policy = _instance(source, name_of(source))
    return Shielded(policy) if shield and not isinstance(policy, Shielded | Solver) else policy


def _only_member(source: Any, folder: Path) -> Any:
    first, *others = members_of(source, folder)
    if others:
        cause = f"{name_of(source)} is a group of {1 + len(others)} policies"
        raise OptionError(f"{cause}; name one of them, such as {name_of(first)}", "policy")
    return first


def _as_table(source: FilePath | Mapping[str, Any]) -> tuple[str, dict[str, Any], bool]:
    """Its name, its options, and whether it asks for a shield."""
    options = dict(source) if isinstance(source, Mapping) else {"name": os.fspath(source)}
    if not isinstance(name := options.pop("name", None), str):
        raise OptionError('a policy\'s table needs a name, as in {name = "pibt"}', "policy")
    if not isinstance(shield := options.pop("shield", False), bool):
        raise OptionError(f"shield must be true or false, got {shield!r:.60}", "policy")
    return name, options, shield


def _named(name: str, options: dict[str, Any], folder: Path, read: ReadCheckpoint) -> Policy:
    """A name is the first that fits of: built in, "planner", a checkpoint, and `module:name`."""
    if "command" in options and name != "planner":
        cause = f"a program is written {_PROGRAM}, and not with name = {name!r}"
        raise OptionError(cause, "policy")
    if name in BUILT_IN:
        return _built_in(name, options, folder)
    is_path = bool(name) and os.path.exists(folder / name)
    if name == "planner" and (options or not is_path):
        return _program(options, folder)
    if is_path:
        _refuse_options(name, options.keys() - {"deterministic"})
        return read(folder / name, **options)
    _refuse_options(name, options)
    if ":" in name:
        return _instance(resolve(name, f"the policy {name}", "policy"), name)
    if os.sep in name:
        raise OptionError(f"there is no checkpoint at {folder / name}", "policy")
    raise OptionError(unknown("policy", name, [*BUILT_IN, "a checkpoint", "module:name"]), "policy")


def _refuse_options(name: str, keys: Iterable[str]) -> None:
    for key in keys:
        cause = f"only a built-in policy takes options such as {key}"
        raise OptionError(f"{cause}: {unknown('built-in policy', name, BUILT_IN)}", "policy")


def _built_in(name: str, options: dict[str, Any], folder: Path) -> Policy:
    for key in options.keys() - (known := options_of(name)):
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
    for key in options.keys() - OPTIONS_OF_A_PROGRAM:
        raise OptionError(unknown("option of planner", key, OPTIONS_OF_A_PROGRAM), "policy")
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
