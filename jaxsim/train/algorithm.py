"""The contract between the runner and an algorithm.

Each device plays its own worlds and learns from its own samples. Only sums cross devices.
"""

import functools
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, NamedTuple

import jax
import numpy as np
import optax  # type: ignore[import-untyped]
from jax import Array, lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from msgspec import Meta

from jaxsim.train import networks
from jaxsim.train.algorithm_helpers import DEVICE_AXIS, AlgorithmHelpers
from jaxsim.train.networks.inputs import first_moments

Count = Annotated[int, Meta(ge=1, lt=2**31)]
Share = Annotated[float, Meta(ge=0, le=1)]
Positive = Annotated[float, Meta(gt=0, le=1e6)]

_WHOLE, _SPLIT = PartitionSpec(), PartitionSpec(DEVICE_AXIS)


class AlgorithmSettings(networks.NetworkSettings, frozen=True, kw_only=True):
    """The keys of `[train]` that every algorithm has, with those of `NetworkSettings`.

    Subclass it with `frozen=True`. Each annotated field becomes a key, whose type msgspec checks.
    For ranges, this module has the types `Count` (from 1), `Share` (0 to 1) and `Positive`.

    Attributes:
        worlds: The number of worlds that are played in parallel, on all devices together.
        rollout_steps: The steps of each world in an update.
        epochs: The passes over an update's samples.
        minibatch_size: The agent-steps in a gradient step, on all devices together.
        learning_rate: Adam's. It falls linearly to 0.
        max_grad_norm: The norm to which a larger gradient is scaled down.
    """

    worlds: Count = 64
    rollout_steps: Count = 32
    epochs: Annotated[int, Meta(ge=1, le=1000)] = 2
    minibatch_size: Count = 2048
    learning_rate: Positive = 1e-3
    max_grad_norm: Positive = 0.5


class Learner(NamedTuple):
    """What has been learned so far. It is the same on every device.

    Attributes:
        weights: Those of each network, by its name in `Algorithm.modules`. With `normalize`, the
            entry "moments" has the inputs' running statistics.
        optimizer: The state of `Algorithm.optimizer`.
    """

    weights: dict[str, Any]
    optimizer: Any


class Algorithm(AlgorithmHelpers):
    """The base class of a learning algorithm, which `train` runs.

    A subclass sets `settings_type`, and writes `play` and `learn`. Both are traced, and see one
    device's worlds. All that an update hands to the next must be in the `Learner` or in the worlds,
    since a checkpoint holds just those. So a replay buffer belongs in the worlds, and target
    weights are one more of the `modules`, which `learn` overwrites. The trained policy is the
    network "actor". The hooks may call the methods of `AlgorithmHelpers`.

    Attributes:
        env: The task.
        settings: An instance of `settings_type`.
        devices: The devices that share the worlds evenly.
        settings_type: A subclass of `AlgorithmSettings`, whose fields are the algorithm's keys of
            `[train]`.
        has_values: Whether the actor's outputs are the actions' values, of which the trained policy
            takes the highest. By default they are logits, from which it draws.
        logged_play: How `play` differs from the trained policy, such as "while exploring". If it
            does, a run ends with an evaluation of the policy itself.
    """

    settings_type: ClassVar[type[networks.NetworkSettings]]
    has_values: ClassVar[bool] = False
    logged_play: ClassVar[str] = ""

    # Hooks

    @property
    def modules(self) -> dict[str, networks.Network]:
        """Hook: the networks to train, by name. By default, only the "actor"."""
        return {"actor": self.actor}

    @property
    def optimizer(self) -> Any:
        """Hook: an optax optimizer. By default, Adam on a clipped gradient."""
        clipping = optax.clip_by_global_norm(self.settings.max_grad_norm)
        return optax.chain(clipping, optax.adam(self.settings.learning_rate, eps=1e-5))

    def reset(self, key: Array, params: Any) -> Any:
        """Hook: one device's first worlds, from its `key` and the env's `params`. By default, None.

        The worlds are any pytree whose arrays lead with an axis of worlds.
        """

    def prepare(self, key: Array, weights: Any, worlds: Any, params: Any) -> Any:
        """Hook: work on the host before an update. It is not traced.

        Args:
            key: The only randomness that it may use, if the run is to resume exactly.
            weights: Those of each of the `modules`, by name.
            worlds: The worlds of all devices.
            params: The env's params.

        Returns:
            The worlds for `play`. By default, `worlds`.
        """
        return worlds

    def play(
        self, key: Array, weights: Any, worlds: Any, params: Any
    ) -> tuple[Any, Any, dict[str, Any]]:
        """Hook: collect one update's samples.

        Args:
            key: This device's random key.
            weights: Those of each of the `modules`, by name. If an `Ongoing` has the setting
                `opponents`, the entry "opponent" has a snapshot's weights, as `choose` takes them.
            worlds: This device's worlds.
            params: The env's params.

        Returns:
            The next worlds, the samples, and the statistics `episodes`, `agent_steps`, `return`
            and `metrics`, over all devices. `episode_statistics` gives all but `agent_steps`.
        """
        raise NotImplementedError

    def learn(
        self, key: Array, learner: Learner, samples: Any, remaining: Array
    ) -> tuple[Learner, dict[str, Array]]:
        """Hook: improve the weights, as a rule by calling `descend`.

        Args:
            key: This device's random key.
            learner: The weights and the optimizer's state.
            samples: What `play` returned.
            remaining: The share of the run that is left, which falls from 1 to 0.

        Returns:
            The next learner, and scalars to log, by name. Both must be the same on all devices.
        """
        raise NotImplementedError

    # For the runner

    @functools.partial(jax.jit, static_argnums=0)
    def start(self, key: Array, params: Any) -> Any:
        """The first learner and worlds, from a `key` and the env's `params`."""
        *keys, reset_key = jax.random.split(key, len(self.modules) + 1)
        weights: dict[str, Any] = {
            name: module.init(key, module._blank_inputs())
            for key, (name, module) in zip(keys, self.modules.items(), strict=True)
        }
        if self.settings.normalize:
            weights["moments"] = first_moments(len(self._scale))

        def reset(key: Array, params: Any) -> Any:
            return self.reset(_for_this_device(key), params)

        worlds = self._on_devices(reset, _WHOLE, _SPLIT)(reset_key, params)
        started = Learner(weights, self.optimizer.init(weights)), worlds
        return lax.with_sharding_constraint(started, self.shardings)

    @functools.partial(jax.jit, static_argnums=0)
    def update(
        self,
        key: Array,
        learner: Learner,
        worlds: Any,
        params: Any,
        remaining: float,
        opponent: Any = None,
    ) -> Any:
        """Play, then learn, in one compiled call. The next learner and worlds, and the statistics.

        `key`, `learner`, `worlds`, `params` and `remaining` are as in the hooks, for all devices.
        `opponent` joins the weights that `play` is given.
        """

        def local(worlds: Any, shared: Any) -> Any:
            key, learner, params, remaining, opponent = shared
            play_key, learn_key = jax.random.split(_for_this_device(key))
            weights = learner.weights | ({} if opponent is None else {"opponent": opponent})
            worlds, samples, played = self.play(play_key, weights, worlds, params)
            learner, learned = self.learn(learn_key, learner, samples, remaining)
            return learner, worlds, played | learned

        sharded = self._on_devices(local, (_SPLIT, _WHOLE), (_WHOLE, _SPLIT, _WHOLE))
        return sharded(worlds, (key, learner, params, remaining, opponent))

    @property
    def shardings(self) -> tuple[NamedSharding, NamedSharding]:
        """Those of the learner and of the worlds."""
        mesh = Mesh(np.array(self.devices), (DEVICE_AXIS,))
        return NamedSharding(mesh, _WHOLE), NamedSharding(mesh, _SPLIT)

    def _on_devices(self, local: Callable[..., Any], inputs: Any, outputs: Any) -> Any:
        mesh = self.shardings[0].mesh
        return jax.shard_map(local, mesh=mesh, in_specs=inputs, out_specs=outputs, check_vma=False)

    @property
    def _meets_snapshots(self) -> bool:
        return False


def _for_this_device(key: Array) -> Array:
    return jax.random.fold_in(key, lax.axis_index(DEVICE_AXIS))
