"""Weights from checkpoints: those that a run starts from, and its opponents in self-play."""

import contextlib
from pathlib import Path
from typing import Any

import jax
import msgspec
import numpy as np
from jax import Array

from jaxsim.files.reading import FileError
from jaxsim.formats.checkpoint import Description, MissingArray, checkpoint_path, open_checkpoint
from jaxsim.params import Params
from jaxsim.policies.checkpoint_checks import require_meaning
from jaxsim.train.algorithm import Algorithm, Learner
from jaxsim.train.networks.inputs import observation_shapes
from jaxsim.train.networks.user_networks import require_same_fields
from jaxsim.train.runner.table import TrainTable
from jaxsim.train.trained_policy import (
    acting_weights,
    architecture_of,
    open_run,
    policy_arrays,
    sight_of,
    training_in,
)


def first_weights(
    algorithm: Algorithm, table: TrainTable, params: Params, template: dict[str, Any]
) -> dict[str, Any]:
    """The actor, which must fit `template`, its "scale", and every other network that fits."""
    if table.schedule.init is None:
        return {}
    saved, ours = open_run(table.folder / table.schedule.init), table.stored()
    description = saved.description
    theirs = msgspec.structs.asdict(architecture_of(saved))
    theirs |= {"observation": description.observation, "number of actions": description.actions}
    ours["observation"] = observation_shapes(algorithm.env)
    ours["number of actions"] = algorithm.actor.outputs
    if ours["share"] == "team":
        theirs["teams"], ours["teams"] = description.teams, tuple(algorithm.env.team_names)
    for key, there in theirs.items():
        if there != ours[key]:
            cause = f"a run cannot start from it: its {key} is {there!r:.80}"
            raise FileError(saved.path, None, f"{cause}, and the run's is {ours[key]!r:.80}")
    require_same_fields(saved.path, description.config["train"], table.settings.network)
    training = training_in(description)
    require_meaning(training, sight_of(training), algorithm.env, f"init ({saved.path})", params)

    weights: dict[str, Any] = saved.read("policy", policy_arrays(template, algorithm._scale))
    for name in template.keys() - weights.keys():
        is_due = _has_network(description, ours, algorithm.env.num_agents)
        with contextlib.suppress(*() if is_due else (MissingArray,)):
            (learner,) = saved.read("training", (Learner({name: template[name]}, None),))
            weights |= learner.weights
    for name, arrays in weights.items():
        if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(arrays)):
            cause = f"the checkpoint is damaged: its {name} has numbers that are not finite"
            raise FileError(saved.path, None, cause)
    return weights


def _has_network(description: Description, ours: dict[str, Any], num_agents: int) -> bool:
    """Whether a sound checkpoint is sure to have the critic or the mixer of a run of `ours`."""
    theirs = {"algorithm": "ppo", "critic": "local"} | description.config["train"]
    key = {"ppo": "critic", "qmix": "mixer"}.get(ours["algorithm"])
    if key is None or any(theirs.get(each) != ours[each] for each in ("algorithm", key)):
        return False
    # The others read all agents' inputs side by side.
    return bool(ours[key] == "local" or description.config["env"]["num_agents"] == num_agents)


class Snapshots:
    def __init__(self, run: Path, keep_every: int) -> None:
        self._run, self._every = run, keep_every
        self._read: dict[int, Any] = {}

    def require_all(self, updates: int) -> None:
        """Those of a run that has had so many `updates`."""
        for update in range(self._every, updates + 1, self._every):
            if not (path := checkpoint_path(self._run, update)).is_dir():
                cause = f"its self-play needs every kept checkpoint, and {path.name} is missing"
                raise FileError(self._run, None, cause)

    def draw(self, key: Array, updates: int, weights: dict[str, Any]) -> Any:
        """The actor of one that was kept within `updates`, or until there is one, of `weights`."""
        now = acting_weights(weights)
        if updates < self._every:
            return now
        update = self._every * (1 + int(jax.random.bits(key)) % (updates // self._every))
        if update not in self._read:
            arrays = open_checkpoint(checkpoint_path(self._run, update)).read("policy", now)
            self._read[update] = jax.device_put(arrays, jax.tree.map(lambda x: x.sharding, now))
        return self._read[update]
