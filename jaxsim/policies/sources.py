"""The ways to say which policies are meant. Nothing is loaded here.

A *source* of one policy is a name, a table with such a `name` and options, or the policy itself.
A *group* of seeds is a list of sources, or the name of a folder with `seed-S` runs in it.
"""

import os
import shlex
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxsim.formats.seed_folders import seed_folders
from jaxsim.inputs.values import OptionError
from jaxsim.policies.built_in import BUILT_IN, OPTIONS_OF_A_PROGRAM, options_of


def is_list(source: Any) -> bool:
    """A named tuple may be a policy."""
    return isinstance(source, list | tuple) and not hasattr(source, "act")


def is_table(source: Mapping[Any, Any]) -> bool:
    """Whether a dict is one policy's name with options, and not several policies by their names."""
    if not isinstance(name := source.get("name"), str):
        return False
    has_value = any(isinstance(value, int | float) for value in source.values())
    options = options_of(name) if name in BUILT_IN else OPTIONS_OF_A_PROGRAM
    return has_value or not source.keys().isdisjoint(options)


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
