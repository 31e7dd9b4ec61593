"""The key `init`: a new run's first weights, from another run's checkpoint."""

import contextlib
from typing import Any

import jax
import msgspec
import numpy as np

from jaxsim.files.reading import FileError
from jaxsim.formats.checkpoint import Description, MissingArray
from jaxsim.params import Params
from jaxsim.policies.checkpoint_checks import require_meaning
from jaxsim.train.algorithm import Algorithm, Learner
from jaxsim.train.fields import require_same_fields
from jaxsim.train.inputs import observation_shapes
from jaxsim.train.policy import architecture_of, open_run, policy_arrays, sight_of, training_in
from jaxsim.train.table import TrainTable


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
