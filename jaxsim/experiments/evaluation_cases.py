"""From a config's `[env]` and `[eval]` tables to the cases that an evaluation plays."""

import dataclasses
import itertools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import msgspec

from jaxsim.env import Env
from jaxsim.formats.config import Config, Count, Seed, Some, load_config, paths_in
from jaxsim.inputs.values import OptionError
from jaxsim.policy import Policy
from jaxsim.registry import id_of
from jaxsim.task_base.arguments import require_params
from jaxsim.trials.env_from_config import build_env
from jaxsim.trials.lineup import Policies

_COUNTS = ("num_agents", "num_active")  # these may be lists
# A case with a map or a layout of its own does not inherit what describes another.
_REPLACES = {"map": ("scen", "walls", "size"), "layout": ("map", "scen", "walls")}


class EvalTable(msgspec.Struct):
    episodes: Count = 200
    seed: Seed = 0
    policies: Policies = ("random",)
    shield: bool = False
    cross: bool = False
    metrics: Some[str] | None = None
    cases: dict[str, dict[str, Any]] = {}


@dataclasses.dataclass(frozen=True)
class Case:
    """One kind of world, with one number of agents."""

    file: Config
    name: str
    options: dict[str, Any]
    tables: dict[str, str | None]  # where each option was written; None for a flag
    episodes: int

    @property
    def inputs(self) -> list[Path]:
        return [*map(Path, jax.tree.leaves(paths_in(self.options)))]

    def make(self, player: Policy | None) -> tuple[str, Env[Any, Any], int, list[Any]]:
        """The id, the env, a number of worlds, and the params of each time that they are played."""
        scen = self.options.get("scen")
        variants = [{"scen": path} for path in scen] if isinstance(scen, list) else [{}]
        worlds = 1 if isinstance(scen, list) else self.episodes
        try:
            made = [build_env(self.options | variant, player) for variant in variants]
            id, env, _ = made[0]
            if any(other != env for _, other, _ in made):
                raise OptionError("these scen files differ in length: give num_agents", "scen")
        except OptionError as error:
            raise self._located(error) from None
        return id, env, worlds, [params for *_, params in made]

    def _located(self, error: OptionError) -> ValueError:
        table = self.tables.get(error.option, "env")
        return error if table is None else self.file.error(table, error.option, str(error))


@dataclasses.dataclass(frozen=True)
class GivenCase:
    """An env and its params, which every policy plays as they are."""

    name: str
    env: Env[Any, Any]
    params: Any
    episodes: int
    inputs: tuple[Path, ...] = ()

    def make(self, player: Policy | None) -> tuple[str, Env[Any, Any], int, list[Any]]:
        return id_of(self.env), self.env, self.episodes, [self.params]


def read_suite(
    suite: Any, settings: dict[str, Any], flags: dict[str, Any]
) -> tuple[Config, EvalTable, Sequence[Case | GivenCase]]:
    """From a config's path, an `(env, params)` or a dict of them. `settings` override `[eval]`."""
    if isinstance(suite, str | os.PathLike):
        file = load_config(suite)
        table = file.table("eval", EvalTable, **settings)
        return file, table, read_cases(file, table, flags)
    for name in (name for name, value in flags.items() if value is not None):
        raise ValueError(f"{name} can only override a config; give it to jaxsim.make instead")
    table = Config().table("eval", EvalTable, **settings)
    named = suite.items() if isinstance(suite, Mapping) and suite else [(None, suite)]
    return Config(), table, [_given_case(name, task, table.episodes) for name, task in named]


def _given_case(name: Any, task: Any, episodes: int) -> GivenCase:
    match task:
        case [Env() as env, params]:
            require_params(env, params)
            return GivenCase(id_of(env) if name is None else str(name), env, params, episodes)
    wanted = "a config's path, a pair (env, params), or a dict of such pairs"
    raise ValueError(f"a suite is {wanted}; got {task!r:.60}")


def read_cases(file: Config, table: EvalTable, flags: dict[str, Any]) -> list[Case]:
    """`flags` override every case. One that gives a map replaces the cases."""
    flags = {name: value for name, value in flags.items() if value is not None}
    named = {Path(flags["map"]).stem: {}} if "map" in flags else table.cases or {file.path.stem: {}}
    cases = []
    for name, written in named.items():
        place = f"eval.cases.{name}"
        own = file.with_paths(place, written, scens=True)
        shared = file.env_options()
        for source in (own | flags).keys() & _REPLACES:
            shared = {key: value for key, value in shared.items() if key not in _REPLACES[source]}
        options = shared | own | flags
        if "num_agents" in flags:
            options.pop("num_active", None)
        tables = dict.fromkeys(own, place) | dict.fromkeys(flags, None)
        lists = {key: options[key] for key in _COUNTS if isinstance(options.get(key), list)}
        for key in lists:
            if not lists[key]:
                raise file.error(tables.get(key) or "env", key, f"{key} is an empty list")
        for counts in itertools.product(*lists.values()):
            chosen = options | dict(zip(lists, counts, strict=True))
            cases.append(Case(file, name, chosen, tables, table.episodes))
    return cases
