"""The keys that stand for code: an algorithm, a network, an expert. A run stores no code.

Nothing here is ever called with a name that was read from a checkpoint.
"""

import dataclasses
import functools
import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
from flax import linen

from jaxsim.inputs.fingerprints import fingerprint
from jaxsim.inputs.user_code import resolve
from jaxsim.inputs.values import OptionError, unknown
from jaxsim.policies.checkpoint_checks import Training, training_of
from jaxsim.policies.plan_player import Solver
from jaxsim.policies.resolver import load_policy, spelled
from jaxsim.policy import Policy
from jaxsim.task_base.arguments import observation_options_of
from jaxsim.train import load_policy as read_checkpoint
from jaxsim.train.algorithm import Algorithm
from jaxsim.train.imitation import Imitation
from jaxsim.train.policy import BODIES
from jaxsim.train.ppo import PPO
from jaxsim.train.qmix import QMIX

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
        policy = load_policy(source, functools.partial(read_checkpoint, network=network), folder)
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
