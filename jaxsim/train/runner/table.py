"""The keys of `[train]`: those of the runner, and the settings of the algorithm that they name.

Three keys stand for code: `algorithm`, `network` and `expert`. A run stores only their names, and
a name that was read from a checkpoint is never imported.
"""

import dataclasses
import functools
import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import jax
import msgspec
import numpy as np
from flax import linen
from msgspec.structs import asdict

from jaxsim import train
from jaxsim.formats.config import Count, Seed, read_keys, types_of
from jaxsim.inputs.fingerprints import fingerprint
from jaxsim.inputs.user_code import resolve
from jaxsim.inputs.values import OptionError, unknown
from jaxsim.policies.plan_player import Solver
from jaxsim.policies.resolver import load_policy
from jaxsim.policies.sources import spelled
from jaxsim.policies.training_record import Training, training_of
from jaxsim.policy import Policy
from jaxsim.task_base.arguments import observation_options_of
from jaxsim.train.algorithm import Algorithm
from jaxsim.train.imitation import Imitation
from jaxsim.train.networks.actor_critic import BODIES
from jaxsim.train.networks.user_networks import FIELDS, fields_of
from jaxsim.train.ppo import PPO
from jaxsim.train.qmix import QMIX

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
        keys = {"algorithm": self.algorithm} | asdict(self.settings) | asdict(self.schedule)
        named = {key: name_of(value) for key, value in keys.items() if key != "seeds"}
        # These follow from the code, and are left out where they say nothing.
        fields = fields_of(self.settings.network)
        found = {FIELDS: fields, "has_values": self.algorithm.has_values}
        found[KEPT_DEFAULTS] = self.kept_defaults
        return {key: value for key, value in found.items() if value} | named

    def defaults(self) -> dict[str, Any]:
        fields = msgspec.structs.fields(self.settings) + msgspec.structs.fields(Schedule)
        known = [f for f in fields if f.default is not msgspec.NODEFAULT and f.name != "seeds"]
        return {"algorithm": "ppo"} | {field.name: field.default for field in known}


def table_from(keys: Mapping[str, Any], folder: Path = Path()) -> TrainTable:
    """Paths are relative to `folder`. An `OptionError` names the key that is at fault."""
    keys = dict(keys)
    algorithm = algorithm_from(keys.pop("algorithm", "ppo"))
    own, its = types_of(Schedule), types_of(algorithm.settings_type)
    keys = read_keys("train", keys, {"algorithm": Any} | own | its)
    schedule = Schedule(**{key: keys[key] for key in own if key in keys})
    if "seeds" in keys and ("seed" in keys or not schedule.seeds):
        raise OptionError("give either seed, or at least one of seeds", "seeds")
    if len(set(schedule.seeds)) < len(schedule.seeds):
        raise OptionError(f"seeds must differ, got {list(schedule.seeds)}", "seeds")

    values = {key: keys[key] for key in its if key in keys}
    if "network" in values:
        values["network"] = network_from(values["network"])
    if values.get("expert") is not None:
        values["expert"] = expert_from(values["expert"], folder, values.get("network"))
    settings = algorithm.settings_type(**values)
    return TrainTable(algorithm, settings, schedule, folder, frozenset(values))


_ALGORITHMS: dict[str, type[Algorithm]] = {"ppo": PPO, "qmix": QMIX, "imitation": Imitation}


def algorithm_from(value: Any) -> type[Algorithm]:
    if isinstance(value, str):
        value = _ALGORITHMS.get(value) or _imported("algorithm", value, _ALGORITHMS)
    is_algorithm = isinstance(value, type) and issubclass(value, Algorithm)
    if not (is_algorithm and hasattr(value, "settings_type")):
        wanted = "a subclass of jaxsim.train.algorithm.Algorithm with a settings_type"
        raise OptionError(f"algorithm must be {wanted}, got {value!r:.60}", "algorithm")
    found: type[Algorithm] = value
    return found


def network_from(value: Any) -> Any:
    """One of the `BODIES`, or a flax module."""
    if isinstance(value, str):
        if value in BODIES:
            return value
        value = _imported("network", value, BODIES)
    try:
        if isinstance(value, type) and issubclass(value, linen.Module):
            value = value()
        hash(value)  # compiled code is looked up by it
    except TypeError as error:
        advice = "its fields need defaults, and tuples in place of lists"
        raise OptionError(f"cannot use the network: {error}; {advice}", "network") from None
    if not isinstance(value, linen.Module):
        raise OptionError(f"network must be a flax linen module, got {value!r:.60}", "network")
    return value


@dataclasses.dataclass(frozen=True)
class Expert:
    """A policy that can be hashed, as settings are. Its arrays become constants of the program."""

    name: Any = dataclasses.field(compare=False)
    policy: Policy = dataclasses.field(compare=False)
    identity: tuple[Any, ...]
    content: str  # its fingerprint, from before it has played

    @property
    def observation_options(self) -> dict[str, Any]:
        return observation_options_of(self.policy)

    @property
    def _training(self) -> Training | None:
        return training_of(self.policy)

    @property
    def _members(self) -> Any:
        return getattr(self.policy, "_members", ())

    def init(self, *args: Any) -> Any:
        return self.policy.init(*args)

    def act(self, *args: Any) -> Any:
        return self.policy.act(*args)


def expert_from(source: Any, folder: Path, network: Any) -> Expert | str:
    if isinstance(source, str) and source == "solve":
        return source
    try:
        policy = load_policy(source, functools.partial(train.load_policy, network=network), folder)
    except OptionError as error:
        raise OptionError(str(error), "expert") from None
    if isinstance(policy, Solver) and policy._search is None:
        raise OptionError(
            'write expert = "solve", and give its effort as solve_iterations', "expert"
        )
    leaves, structure = jax.tree.flatten(policy)
    checksum = hashlib.sha256(b"".join(np.asarray(leaf).tobytes() for leaf in leaves)).hexdigest()
    name: Any
    if isinstance(source, Mapping):
        name = {key: each if np.isscalar(each) else spelled(each) for key, each in source.items()}
    elif isinstance(source, str | os.PathLike):
        name = os.fspath(source)
    else:
        name = _path_of(getattr(source, "_search", source)) + (
            f" sha256:{checksum}" if leaves else ""
        )
    return Expert(name, policy, (type(policy), structure, hash(structure)), fingerprint(policy))


def name_of(value: Any) -> Any:
    """What a run's config stores for a key's value."""
    if isinstance(value, Expert):
        return value.name
    if isinstance(value, type | linen.Module):
        return {kind: name for name, kind in _ALGORITHMS.items()}.get(value) or _path_of(value)  # type: ignore[arg-type]
    return value


def _path_of(code: Any) -> str:
    named = code if hasattr(code, "__qualname__") else type(code)
    return f"{named.__module__}:{named.__qualname__}"


def _imported(key: str, name: str, built_in: Any) -> Any:
    if ":" not in name:
        raise OptionError(unknown(key, name, [*built_in, "module:name"]), key)
    return resolve(name, f"the {key} {name}", key)
