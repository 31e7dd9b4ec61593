"""The checks of a user's own network: that it has a run's fields, and keeps its rows apart."""

import dataclasses
import functools
import math
from numbers import Real
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxsim.files.reading import FileError
from jaxsim.inputs.values import OptionError
from jaxsim.train.networks.actor_critic import Network, num_slots
from jaxsim.train.networks.inputs import Seen

FIELDS = "network_fields"  # in a run's table "train"
_OF_FLAX = ("parent", "name")
_ROWS = 4


def fields_of(network: Any) -> dict[str, str]:
    """As text, by name. A built-in network has none."""
    names = [f.name for f in dataclasses.fields(network)] if _has_fields(network) else []
    return {name: _spelled(getattr(network, name)) for name in names if name not in _OF_FLAX}


def require_same_fields(path: Path, train: dict[str, Any], network: Any) -> None:
    """`train` is a stored table. A field that it does not record was added since."""
    ours = fields_of(network)
    for name, stored in train.get(FIELDS, {}).items():
        if ours.get(name, stored) != stored:
            cause = f"its network has {name}={stored:.80}, and yours has {name}={ours[name]:.80}"
            raise FileError(path, None, cause)


def _has_fields(value: Any) -> bool:
    return dataclasses.is_dataclass(value) and not isinstance(value, type)


def _spelled(value: Any) -> str:
    """The same in every process, so a function or an unknown object is told by its name alone."""
    if isinstance(value, tuple):
        return f"({', '.join(map(_spelled, value))})"
    if _has_fields(value):
        fields = ", ".join(f"{name}={text}" for name, text in fields_of(value).items())
        return f"{type(value).__name__}({fields})"
    if isinstance(value, Real):
        return repr(float(value)).removesuffix(".0")
    is_plain = isinstance(value, str | None)
    return repr(value) if is_plain else str(getattr(value, "__name__", type(value).__name__))


def require_rows_apart(actor: Network) -> None:
    if isinstance(actor.body, str):
        return
    reads = _who_reads_whom(actor.clone(memory=0, listens=False)) & ~np.eye(_ROWS, dtype=bool)
    if not actor.neighbours and reads.any():
        cause = "the network mixes its rows, which in training are agents of unrelated worlds"
        advice = "treat each row apart, or set neighbours to be given one world at a time"
        raise OptionError(f"{cause}; {advice}", "network")
    # One that reads all agents of its world may do so.
    if reads[-1].any() and not reads[:-1].any():
        cause = "the network takes the last agent for a neighbour wherever a slot is empty"
        raise OptionError(f"{cause}; mask the slots whose index is -1", "network")


def _who_reads_whom(network: Network) -> NDArray[np.bool_]:
    """[i, j]: whether a change of row i changes the outputs of row j, if none has a neighbour."""
    rng = np.random.default_rng(0)

    def drawn(like: Any) -> NDArray[Any]:
        """The first weights would hide a layer whose gate starts at 0."""
        spread = math.prod(like.shape[:-1]) ** -0.5 if like.size else 1
        return np.asarray(rng.normal(0, spread, like.shape), like.dtype)

    blank = network._blank_inputs()
    weights = jax.tree.map(drawn, jax.eval_shape(network.init, jax.random.key(0), blank))
    x, other = rng.random((2, _ROWS, jax.tree.leaves(blank)[0].shape[1]), np.float32)
    tries = [x, *(np.where(row[:, None], other, x) for row in np.eye(_ROWS, dtype=bool))]
    first, *changed = (np.asarray(_outputs(network, weights, each)) for each in tries)
    noise = 1e-5 * np.abs(np.nan_to_num(first)).max()
    return np.asarray((np.abs(np.array(changed) - first) > noise).any(axis=2))


@functools.partial(jax.jit, static_argnums=0)
def _outputs(network: Network, weights: Any, x: Array) -> Any:
    nobody = np.full((_ROWS, num_slots(network.neighbours)), -1, np.int32)
    return network.apply(weights, Seen(x, jax.numpy.asarray(nobody)) if network.neighbours else x)
