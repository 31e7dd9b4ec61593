"""The key `init`: a new run's first weights, from another run's checkpoint."""

import contextlib
from typing import Any

import msgspec

from jaxsim._base.reading import FileError
from jaxsim.train._fields import require_same_fields
from jaxsim.train._inputs import observation_shapes
from jaxsim.train._policy import architecture_of, open_run, policy_arrays
from jaxsim.train._table import TrainTable
from jaxsim.train.algorithm import Algorithm, Learner


def first_weights(
    algorithm: Algorithm, table: TrainTable, template: dict[str, Any]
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
    for key, there in theirs.items():
        if there != ours[key]:
            cause = f"a run cannot start from it: its {key} is {there!r:.80}"
            raise FileError(saved.path, None, f"{cause}, and the run's is {ours[key]!r:.80}")
    require_same_fields(saved.path, description.config["train"], table.settings.network)

    weights: dict[str, Any] = saved.read("policy", policy_arrays(template, algorithm._scale))
    for name in template.keys() - weights.keys():
        # A run of imitation has no critic, and a central one may be for another number of agents.
        with contextlib.suppress(FileError):
            (learner,) = saved.read("training", (Learner({name: template[name]}, None),))
            weights |= learner.weights
    return weights
