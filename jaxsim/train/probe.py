"""Whether a user's network reads only the agents that it may, as tried on random numbers."""

import functools
import math
from typing import Any

import jax
import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxsim.inputs.values import OptionError
from jaxsim.train.networks import Network
from jaxsim.train.seen import Seen
from jaxsim.train.talk import num_slots

_ROWS = 4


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
