"""The networks of the actor and the critic, layer by layer."""

import math
from typing import Annotated, Any, Literal, cast

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen
from jax import Array, lax
from msgspec import Meta, Struct

from jaxsim.grid.nearby import MAX_RADIUS, offsets_within
from jaxsim.inputs.values import OptionError
from jaxsim.train.networks.inputs import Parts, Seen, own_part

BODIES = ("mlp", "conv")
MESSAGE_SIZE = 16

_CHANNELS, _KERNEL = (16, 32), 3
_REPLY_WIDTH = 64
_orthogonal = linen.initializers.orthogonal
_Width = Annotated[int, Meta(ge=1, lt=2**31)]


class NetworkSettings(Struct, frozen=True, kw_only=True):
    """The keys of `[train]` that shape the actor. A trained policy depends on no others.

    Attributes:
        network: The body: "mlp", "conv" or a flax module.
        hidden: The widths of the dense layers.
        memory: The size of a GRU, or 0 for none.
        agent_index: Whether each agent also sees its own number.
        normalize: Whether the inputs are standardized by their running mean and variance.
        neighbours: The radius within which agents exchange messages, or 0 for none.
        rounds: The number of rounds within a step in which neighbours choose their actions.
        share: Who shares one set of weights: "all" agents, each "team", or "none".
    """

    network: Any = "mlp"
    hidden: Annotated[tuple[_Width, ...], Meta(max_length=64)] = (128, 128)
    memory: Annotated[int, Meta(ge=0, lt=2**31)] = 0
    agent_index: bool = False
    normalize: bool = False
    neighbours: Annotated[int, Meta(ge=0, le=MAX_RADIUS)] = 0
    rounds: Annotated[int, Meta(ge=1, le=1000)] = 1
    share: Literal["all", "team", "none"] = "all"


class Network(linen.Module):
    """A body, then a GRU if `memory` is not 0, then a linear layer.

    With `neighbours`, its inputs are a `Seen`. If it `listens`, two more layers before the last
    take in what the neighbours have chosen.
    """

    parts: Parts
    body: Any  # "mlp", "conv", or a user's module
    hidden: tuple[int, ...]
    memory: int
    outputs: int
    output_gain: float
    neighbours: int = 0  # the radius
    listens: bool = False

    def __call__(self, x: Any) -> Array:
        """[..., F] to [..., outputs], with a blank memory."""
        return self._run(x, None, None)[1]

    @linen.nowrap
    def run(self, weights: Any, x: Any, memory: Any, active: Any) -> tuple[Any, Array]:
        """Apply the network to one step, or to a sequence.

        Args:
            weights: This network's entry in `Learner.weights`.
            x: The inputs [..., F], from `Algorithm.inputs`. A sequence leads with an axis of time.
            memory: float32 [..., H] from before the first step. None stands for a blank one.
            active: bool, of the shape of `x` without its last axis. An inactive agent forgets.

        Returns:
            The next memory, and the outputs [..., outputs] of every step.
        """
        return cast("tuple[Any, Array]", self.apply(weights, x, memory, active, method="_run"))

    @linen.nowrap
    def _blank_inputs(self) -> Any:
        """Those of one agent, to draw the first weights with."""
        x = jnp.zeros((1, sum(math.prod(shape) for _, shape in self.parts)))
        return Seen(x, jnp.full((1, num_slots(self.neighbours)), -1)) if self.neighbours else x

    @linen.nowrap
    def _mind(self, weights: Any, x: Seen, memory: Any, active: Array) -> Any:
        """The next memory, and what the agents have in mind before they hear any choice."""
        return self.apply(weights, x, memory, active, False, method="_run")

    @linen.nowrap
    def _reply(self, weights: Any, mind: Array, x: Seen) -> Any:
        """The outputs once `x.heard` is known. This runs only the last layers."""
        reply = _Reply(self.outputs, self.output_gain)
        return reply.apply({"params": weights["params"]["reply"]}, mind, x.heard)

    @linen.compact
    def _run(self, x: Any, memory: Any, active: Any, replies: bool = True) -> tuple[Any, Array]:
        if self.neighbours and not isinstance(x, Seen):
            cause = "with neighbours, a network must be told who is near whom"
            raise ValueError(f"{cause}: the algorithm must call `Algorithm.seen_in`")
        talk, x = x, own_part(x)
        leading = x.shape[:-1]
        near = talk.neighbours.reshape(-1, *talk.neighbours.shape[-2:]) if self.neighbours else None
        x = self._encode(x.reshape(math.prod(leading), x.shape[-1]), near)
        if self.memory:
            if memory is None:
                memory, active = jnp.zeros((*leading, self.memory)), jnp.ones(leading, bool)
            memory, x = _Gru(name="gru")(x, memory, active)
        if not self.listens:
            return memory, _output(x, self.outputs, self.output_gain).reshape(*leading, -1)
        x = linen.Dense(_REPLY_WIDTH, kernel_init=_orthogonal(), name="mind")(x)
        if replies:
            heard = jnp.full_like(talk.neighbours, -1) if talk.heard is None else talk.heard
            x = _Reply(self.outputs, self.output_gain, name="reply")(x, heard.reshape(len(x), -1))
        return memory, x.reshape(*leading, -1)

    @linen.nowrap
    def _encode(self, x: Array, neighbours: Array | None) -> Array:
        """[M, F] to [M, E]. The rows are the agents of whole worlds if there are `neighbours`."""
        if self.body != "mlp":
            ends = np.cumsum([math.prod(shape) for _, shape in self.parts])
            pieces = zip(self.parts, jnp.split(x, ends[:-1], axis=1), strict=True)
            parts = {name: piece.reshape(len(x), *shape) for (name, shape), piece in pieces}
            if self.body != "conv":
                obs = parts.get("", parts)
                if neighbours is None:
                    return _flat(self.body(obs))
                return in_each_world(self.body, obs, neighbours)
            seen = [_convolved(part) if part.ndim == 4 else part for part in parts.values()]
            x = jnp.concatenate([_flat(part) for part in seen], axis=1)
        if neighbours is None:
            return _layers(x, self.hidden)
        return with_messages(x, neighbours, self.hidden)


class _Reply(linen.Module):
    """The layers that run again in each round."""

    outputs: int
    output_gain: float

    @linen.compact
    def __call__(self, mind: Array, heard: Array) -> Array:
        """[M, E] and int32 [M, K] to [M, outputs]"""
        choices = _flat(jax.nn.one_hot(heard, self.outputs))
        ear = linen.Dense(_REPLY_WIDTH, use_bias=False, kernel_init=_orthogonal(), name="ear")
        x = _layers(linen.relu(mind + ear(choices)), (_REPLY_WIDTH,))
        return _output(x, self.outputs, self.output_gain)


class _Gru(linen.Module):
    """Unlike flax's cell, it multiplies the inputs of all steps at once, outside the loop."""

    @linen.compact
    def __call__(self, x: Array, memory: Array, active: Array) -> tuple[Array, Array]:
        size, count = memory.shape[-1], math.prod(memory.shape[:-1])
        inputs = linen.Dense(3 * size, kernel_init=_orthogonal(), name="inputs")(x)
        kernel = self.param("kernel", _orthogonal(), (size, 3 * size))

        def step(old: Array, now: tuple[Array, Array]) -> tuple[Array, Array]:
            inputs, active = now
            seen, recalled = jnp.split(inputs, 3, axis=1), jnp.split(old @ kernel, 3, axis=1)
            reset, keep = (linen.sigmoid(seen[gate] + recalled[gate]) for gate in (0, 1))
            new = keep * old + (1 - keep) * jnp.tanh(seen[2] + reset * recalled[2])
            # Between two episodes lies a step in which no agent is active, and all forget.
            return jnp.where(active, new, 0), new

        steps = inputs.reshape(-1, count, 3 * size), active.reshape(-1, count, 1)
        last, outputs = lax.scan(step, memory.reshape(count, size), steps)
        return last.reshape(memory.shape), outputs.reshape(len(x), size)


def _layers(x: Array, hidden: tuple[int, ...]) -> Array:
    for index, width in enumerate(hidden):
        layer = linen.Dense(width, kernel_init=_orthogonal(2**0.5), name=f"hidden{index}")
        x = linen.relu(layer(x))
    return x


def _output(x: Array, outputs: int, gain: float) -> Array:
    return linen.Dense(outputs, kernel_init=_orthogonal(gain), name="out")(x)


def _convolved(planes: Array) -> Array:
    """[M, C, H, W] to [M, H', W', C']. Each layer is one matrix product, on the 3x3 patches."""
    x = planes.transpose(0, 2, 3, 1)
    for channels in _CHANNELS:
        borders = [(1, 1) if side <= _KERNEL else (0, 0) for side in x.shape[1:3]]
        x = jnp.pad(x, [(0, 0), *borders, (0, 0)])
        height, width = (side - _KERNEL + 1 for side in x.shape[1:3])
        shifts = [x[:, r : r + height, c : c + width] for r, c in np.ndindex(_KERNEL, _KERNEL)]
        patches = jnp.concatenate(shifts, axis=-1)
        layer = linen.Dense(channels, kernel_init=_orthogonal(2**0.5))
        x = linen.relu(layer(patches.reshape(-1, patches.shape[-1])))
        x = x.reshape(*patches.shape[:-1], channels)
    return x


def _flat(x: Array) -> Array:
    return x.reshape(len(x), math.prod(x.shape[1:]))


def actor(
    hidden: tuple[int, ...], num_actions: int, parts: Parts = (), body: Any = "mlp", memory: int = 0
) -> Network:
    """Build a network that gives logits, which start nearly equal.

    Args:
        hidden: The widths of the dense layers.
        num_actions: The number A of logits.
        parts: The name and shape of each part of an input, as in `Algorithm.actor.parts`.
        body: As the setting `network`.
        memory: The size of a GRU, or 0 for none.
    """
    return Network(parts, body, hidden, memory, num_actions, output_gain=0.01)


def critic(
    hidden: tuple[int, ...], outputs: int = 1, parts: Parts = (), body: Any = "mlp", memory: int = 0
) -> Network:
    """Build a network that gives `outputs` values.

    `hidden`, `parts`, `body` and `memory` are as for `actor`.
    """
    return Network(parts, body, hidden, memory, outputs, output_gain=0.1)


def masked(logits: Any, action_mask: Array) -> Array:
    """Turn `logits` [..., A] into the log-probabilities of the actions that `action_mask` allows.

    The other actions get a finite floor, so that `p * log p` is 0 and not NaN.
    """
    return jax.nn.log_softmax(jnp.where(action_mask, logits, -1e9))


def of_action(log_probs: Array, action: Array) -> Array:
    """[...]: the entry of `log_probs` [..., A] for each `action`."""
    return log_probs.sum(axis=-1, where=action[..., None] == jnp.arange(log_probs.shape[-1]))


def num_slots(radius: int) -> int:
    return len(offsets_within(radius))


def with_messages(x: Array, neighbours: Array, hidden: tuple[int, ...]) -> Array:
    """[M, F] to [M, E], for the agents of whole worlds, whose `neighbours` are [worlds, N, K]."""
    worlds, agents, slots = neighbours.shape
    firsts = agents * jnp.arange(worlds, dtype=jnp.int32)[:, None, None]
    # Empty slots read a row of zeros after the last agent's.
    rows = jnp.where(neighbours < 0, len(x), neighbours + firsts).reshape(len(x), slots)
    x = linen.relu(_dense(hidden[0], "hidden0")(x))
    for index, width in enumerate(hidden[1:] or hidden, start=1):
        sent = _dense(MESSAGE_SIZE, f"message{index}", 1.0)(x)
        received = jnp.pad(sent, ((0, 1), (0, 0))).at[rows].get(mode="promise_in_bounds")
        both = jnp.concatenate([x, received.reshape(len(x), slots * MESSAGE_SIZE)], axis=1)
        new = linen.relu(_dense(width, f"hidden{index}", 1.0)(both))
        x = x + new if new.shape == x.shape else new
    return x


def in_each_world(body: Any, obs: Any, neighbours: Array) -> Array:
    """A user's `body` on `obs` [M, ...], one world at a time. It gives [M, E]."""
    shared: Any = {"variable_axes": {"params": None}, "split_rngs": {"params": False}}
    worlds, agents, _ = neighbours.shape
    obs = jax.tree.map(lambda part: part.reshape(worlds, agents, *part.shape[1:]), obs)
    features = linen.vmap(lambda body, *world: body(*world), **shared)(body, obs, neighbours)
    if features.shape[1:2] != (agents,):
        cause = f"the network must give a row of features for each of a world's {agents} agents"
        raise ValueError(f"{cause}, and gave shape {features.shape[1:]}")
    return jnp.reshape(features, (worlds * agents, math.prod(features.shape[2:])))


def _dense(width: int, name: str, gain: float = 2**0.5) -> linen.Dense:
    return linen.Dense(width, kernel_init=_orthogonal(gain), name=name)


def actor_of(settings: NetworkSettings, parts: Parts, body: Any, num_actions: int) -> Network:
    """`body` stands for the setting `network`, of which a checkpoint has only the name."""
    if settings.rounds > 1 and not settings.neighbours:
        cause = "in rounds, agents hear their neighbours' choices, so neighbours must be at least 1"
        raise OptionError(cause, "rounds")
    if settings.neighbours and not settings.hidden and isinstance(body, str):
        raise OptionError("messages need at least one hidden layer", "hidden")
    network = actor(settings.hidden, num_actions, parts, body, settings.memory)
    return network.clone(neighbours=settings.neighbours, listens=settings.rounds > 1)
