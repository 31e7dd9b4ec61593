"""The keys of `[train]`: those of the runner, and the settings of the algorithm that they name."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import jax
import msgspec

from jaxsim.formats.config import Count, Seed
from jaxsim.inputs.values import OptionError, unknown
from jaxsim.train import code as _code
from jaxsim.train import fields as _fields
from jaxsim.train.algorithm import Algorithm

KEPT_DEFAULTS = "kept_defaults"  # in a run's table "train"


class Schedule(msgspec.Struct, frozen=True):
    """The runner's keys, which change no compilation."""

    updates: Count = 500
    seed: Seed = 0
    seeds: Annotated[tuple[Seed, ...], msgspec.Meta(max_length=256)] = ()
    eval_every: Annotated[int, msgspec.Meta(ge=0)] | None = None
    keep_every: Annotated[int, msgspec.Meta(ge=0)] = 0
    init: str | None = None


@dataclasses.dataclass(frozen=True)
class TrainTable:
    algorithm: type[Algorithm]
    settings: Any  # of the algorithm's `settings_type`, with users' code loaded
    schedule: Schedule
    folder: Path  # which `init` is relative to
    given: frozenset[str] = frozenset()  # the settings that were not left to their defaults
    kept_defaults: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    def of_seed(self, seed: int) -> "TrainTable":
        schedule = msgspec.structs.replace(self.schedule, seed=seed, seeds=())
        return dataclasses.replace(self, schedule=schedule)

    def stored(self) -> dict[str, Any]:
        """The keys of one seed's run, with names in place of code."""
        keys = {"algorithm": self.algorithm} | _keys_of(self.settings) | _keys_of(self.schedule)
        named = {key: _code.name_of(value) for key, value in keys.items() if key != "seeds"}
        # These follow from the code, and are left out where they say nothing.
        fields = _fields.fields_of(self.settings.network)
        found = {_fields.KEY: fields, "has_values": self.algorithm.has_values}
        found[KEPT_DEFAULTS] = self.kept_defaults
        return {key: value for key, value in found.items() if value} | named

    def defaults(self) -> dict[str, Any]:
        fields = msgspec.structs.fields(self.settings) + msgspec.structs.fields(Schedule)
        known = [f for f in fields if f.default is not msgspec.NODEFAULT and f.name != "seeds"]
        return {"algorithm": "ppo"} | {field.name: field.default for field in known}


def table_from(keys: Mapping[str, Any], folder: Path = Path()) -> TrainTable:
    """Paths are relative to `folder`. An `OptionError` names the key that is at fault."""
    keys = dict(keys)
    algorithm = _code.algorithm_from(keys.pop("algorithm", "ppo"))
    own, its = (_types_of(each) for each in (Schedule, algorithm.settings_type))
    for key in keys:
        if key not in own | its:
            raise OptionError(unknown("key of [train]", key, ["algorithm", *own, *its]), key)
    schedule = Schedule(**{key: _converted(key, keys[key], own[key]) for key in own if key in keys})
    if "seeds" in keys and ("seed" in keys or not schedule.seeds):
        raise OptionError("give either seed, or at least one of seeds", "seeds")
    if len(set(schedule.seeds)) < len(schedule.seeds):
        raise OptionError(f"seeds must differ, got {list(schedule.seeds)}", "seeds")

    values = {key: _converted(key, keys[key], its[key]) for key in its if key in keys}
    if "network" in values:
        values["network"] = _code.network_from(values["network"])
    if values.get("expert") is not None:
        values["expert"] = _code.expert_from(values["expert"], folder, values.get("network"))
    settings = algorithm.settings_type(**values)
    return TrainTable(algorithm, settings, schedule, folder, frozenset(values))


def _converted(key: str, value: Any, kind: Any) -> Any:
    if kind is Any:
        return value

    def plain(leaf: Any) -> Any:
        if isinstance(leaf, os.PathLike):
            return os.fspath(leaf)
        if isinstance(leaf, range):
            return list(leaf)
        return leaf.tolist() if hasattr(leaf, "tolist") else leaf

    try:
        return msgspec.convert(jax.tree.map(plain, value), kind)
    except msgspec.ValidationError as error:
        raise OptionError(f"{key} cannot be {value!r:.60}: {error}", key) from None


def _types_of(struct: type[msgspec.Struct]) -> dict[str, Any]:
    return {field.name: field.type for field in msgspec.structs.fields(struct)}


_keys_of = msgspec.structs.asdict
