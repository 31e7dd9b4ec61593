"""A trained actor as a policy, for any number of agents and any map."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import msgspec
import numpy as np
from flax import struct
from jax import Array

from jaxsim import grid
from jaxsim._base.reading import FileError
from jaxsim.formats._seeds import seed_folders
from jaxsim.formats.checkpoint import Checkpoint, Description, open_checkpoint
from jaxsim.policies._fit import Training
from jaxsim.policies._habits import Habit, habit_for
from jaxsim.state import TimeStep
from jaxsim.train import networks
from jaxsim.train._fields import require_same_fields
from jaxsim.train._inputs import (
    Shapes,
    actor_of,
    first_moments,
    input_parts,
    shapes_of,
    standardized,
    width_of,
    with_agent_index,
)
from jaxsim.train._rounds import choose_in_rounds
from jaxsim.train._talk import Talk
from jaxsim.train.algorithm import Count

BODIES = ("mlp", "conv")

# The options that change what agents see and nothing else.
_SIGHT = ("observation", "view_radius")


class Architecture(networks.NetworkSettings, frozen=True):
    """The keys that a policy depends on. One that a checkpoint lacks was added since."""

    hidden: tuple[Count, ...] = (128, 128)


@dataclasses.dataclass(frozen=True)
class _Origin:
    """What a policy was trained on. Checkpoints of the same shapes share one compilation."""

    shapes: tuple[tuple[str, tuple[int, ...]], ...]
    num_actions: int
    num_indices: int  # the agents that it tells apart, or 0
    rounds: int
    habit: Habit
    deterministic: bool
    path: Path = dataclasses.field(compare=False)
    training: Training = dataclasses.field(compare=False)

    @property
    def sight(self) -> dict[str, Any]:
        return {name: value for name, value in self.training.options.items() if name in _SIGHT}

    def require_fit(self, shapes: Shapes, num_agents: int, num_actions: int) -> None:
        if num_actions != self.num_actions:
            cause = f"it was trained on {self.training.task}, with {self.num_actions} actions"
            raise FileError(self.path, None, f"{cause}; this task has {num_actions}")
        if shapes != dict(self.shapes):
            options = ", ".join(f"{name} = {value!r}" for name, value in self.sight.items())
            raise FileError(
                self.path,
                None,
                f"it was trained on {self.training.task} with {options}, whose observations have "
                f"shape {_show(dict(self.shapes))}; this task's have shape {_show(shapes)}",
            )
        if self.num_indices not in (0, num_agents):
            cause = f"it was trained with agent_index on {self.num_indices} agents"
            raise FileError(self.path, None, f"{cause}; this task has {num_agents}")


class TrainedPolicy(struct.PyTreeNode):
    """Draws each agent's action from the actor's distribution over its unmasked actions.

    If it is deterministic, it takes the likeliest.
    """

    _arrays: dict[str, Any]  # as `policy_arrays` gives them
    _actor: networks.Network = struct.field(pytree_node=False)
    _origin: _Origin = struct.field(pytree_node=False)

    @property
    def _training(self) -> Training:
        return self._origin.training

    @property
    def observation_options(self) -> dict[str, Any]:
        return self._origin.sight

    def init(self, key: Array, state: Any, params: Any) -> Any:
        return jnp.zeros((len(state.positions), self._actor.memory)) if self._actor.memory else ()

    def score(
        self, key: Array, carry: Any, state: Any, ts: TimeStep, params: Any
    ) -> tuple[Any, Array]:
        """float32 [N, A]. In their order, the actions are draws without replacement."""
        obs, arrays, actor, origin = ts.obs, self._arrays, self._actor, self._origin
        origin.require_fit(shapes_of(obs, leading=1), *ts.action_mask.shape)
        if origin.num_indices:
            obs = with_agent_index(obs, ts.active.shape)
        x: Any = standardized(networks.features(obs, arrays["scale"]), arrays.get("moments"))
        noise = 0 if origin.deterministic else jax.random.gumbel(key, ts.action_mask.shape)

        def scores_of(logits: Array) -> Array:
            return origin.habit(networks.masked(logits, ts.action_mask) + noise, state, ts, params)

        if radius := actor.neighbours:
            if state is None or params is None:
                cause = "its agents talk to their neighbours, so it needs the state and the params"
                raise FileError(origin.path, None, cause)
            x = Talk(x, grid.neighbours(state.positions, state.present, state.walls.shape, radius))
        if origin.rounds == 1:
            carry, logits = actor.run(arrays["actor"], x, carry, ts.active)
            return carry, scores_of(logits)
        carry, reply = actor._before_hearing(arrays["actor"], x, carry, ts.active)
        rules = x.neighbours, params._env.briefing(state), radius, origin.rounds
        return carry, choose_in_rounds(key, state, *rules, lambda heard: scores_of(reply(heard)))[1]

    def act(
        self, key: Array, carry: Any, state: Any, ts: TimeStep, params: Any
    ) -> tuple[Any, Array]:
        carry, scores = self.score(key, carry, state, ts, params)
        return carry, scores.argmax(axis=1).astype(jnp.int32)


def policy_arrays(weights: dict[str, Any], scale: Any) -> dict[str, Any]:
    """A checkpoint's item "policy". `scale` [F] is as in training, whatever the map is later."""
    return {name: weights[name] for name in ("actor", "moments") if name in weights} | {
        "scale": scale
    }


def policy_of(
    arrays: dict[str, Any],
    actor: networks.Network,
    description: Description,
    path: Path,
    deterministic: bool | None = None,
) -> TrainedPolicy:
    options, train = description.config["env"], description.config["train"]
    origin = _Origin(
        shapes=tuple(description.observation.items()),
        num_actions=description.actions,
        num_indices=_num_indices(description),
        rounds=train.get("rounds", 1),
        habit=habit_for(options),
        deterministic=bool(train.get("deterministic") if deterministic is None else deterministic),
        path=path,
        training=Training(options["id"], options, description.update, train["updates"]),
    )
    return TrainedPolicy(arrays, actor, origin)


def read_policy(
    path: Path, own_network: Callable[[], Any] | None = None, deterministic: bool | None = None
) -> TrainedPolicy:
    """`own_network` gives the caller's module. It is called only if the checkpoint needs one."""
    checkpoint = open_run(path)
    description, shape = checkpoint.description, architecture_of(checkpoint)
    body = shape.network
    if body not in BODIES and (own_network is None or (body := own_network()) in BODIES):
        raise FileError(
            checkpoint.path,
            None,
            f"it was trained with the network {shape.network!s:.80}, and a checkpoint imports no "
            "code: name it as network in the config's [train] table, or in load_policy",
        )
    require_same_fields(checkpoint.path, description.config["train"], body)
    parts = input_parts(description.observation, _num_indices(description))
    actor = actor_of(shape, description.actions, parts, body)

    def blank(width: int = width_of(parts)) -> dict[str, Any]:
        weights = {"actor": actor.init(jax.random.key(0), actor._blank_inputs())}
        moments = {"moments": first_moments(width)} if shape.normalize else {}
        return policy_arrays(weights | moments, np.zeros(width, np.float32))

    arrays = jax.device_put(checkpoint.read("policy", jax.eval_shape(blank)))
    return policy_of(arrays, actor, description, checkpoint.path, deterministic)


def open_run(path: Path) -> Checkpoint:
    if runs := seed_folders(path):
        raise FileError(path, None, f"it holds several seeds; name one, such as {runs[0]}")
    return open_checkpoint(path)


def architecture_of(checkpoint: Checkpoint) -> Architecture:
    try:
        return msgspec.convert(checkpoint.description.config["train"], Architecture)
    except msgspec.ValidationError as error:
        raise FileError(checkpoint.path, None, f"it has a bad setting: {error}") from None


def _num_indices(description: Description) -> int:
    config = description.config
    return int(config["env"]["num_agents"]) if config["train"].get("agent_index") else 0


def _show(shapes: Shapes) -> str:
    return str(shapes.get("", shapes))
