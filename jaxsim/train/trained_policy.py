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

from jaxsim.files.reading import FileError
from jaxsim.formats.checkpoint import Checkpoint, Description, open_checkpoint
from jaxsim.formats.seed_folders import seed_folders
from jaxsim.policies.habits import Habit, habit_for
from jaxsim.policies.training_record import Training
from jaxsim.state import TimeStep
from jaxsim.train import networks
from jaxsim.train.networks.actor_critic import BODIES, actor_of
from jaxsim.train.networks.inputs import (
    Shapes,
    features,
    first_moments,
    input_parts,
    shapes_of,
    standardized,
    width_of,
    with_agent_index,
    with_company,
)
from jaxsim.train.networks.rounds import actor_scores
from jaxsim.train.networks.separate_weights import by_team, separated
from jaxsim.train.networks.user_networks import require_same_fields

# The options that change what agents see and nothing else.
_SIGHT = ("observation", "view_radius")


@dataclasses.dataclass(frozen=True)
class _Origin:
    """What a policy was trained on. Checkpoints of the same shapes share one compilation."""

    shapes: tuple[tuple[str, tuple[int, ...]], ...]
    num_actions: int
    agent_index: bool
    num_agents: int  # if it tells them apart, or else 0
    teams: tuple[str, ...]  # if they have weights of their own
    slot_teams: tuple[str, ...]  # if each slot has weights of its own
    rounds: int
    habit: Habit
    deterministic: bool
    has_values: bool  # as its outputs, in place of logits
    path: Path = dataclasses.field(compare=False)
    training: Training = dataclasses.field(compare=False)

    @property
    def sight(self) -> dict[str, Any]:
        return sight_of(self.training)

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
        if self.num_agents not in (0, num_agents):
            key = "agent_index" if self.agent_index else 'share = "none"'
            cause = f"it was trained with {key} on {self.num_agents} agents"
            raise FileError(self.path, None, f"{cause}; this task has {num_agents}")

    def require_world(self, state: Any, params: Any) -> None:
        if state is None or params is None:
            cause = "its agents talk or play in teams, so it needs the state and the params"
            raise FileError(self.path, None, cause)
        if self.teams not in ((), theirs := tuple(params._env.team_names)):
            cause = f"it has weights for the teams {list(self.teams)}"
            raise FileError(self.path, None, f"{cause}; this task has {list(theirs)}")

    def strangers(self, state: Any, params: Any) -> Any:
        """bool [N, 1]: the slots that are in another team than their weights were trained for.

        Traced code cannot refuse, so in a loop that nothing has checked, their actions are invalid.
        """
        if not any(self.slot_teams) or state is None or params is None:
            return False
        names = params._env.team_names or ("",)
        fits = np.array([[own in ("", name) for name in names] for own in self.slot_teams])
        return ~jnp.asarray(fits)[np.arange(len(fits)), params._env.team_indices(state), None]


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

    @property
    def weights(self) -> Any:
        """The actor's, as flax's nested dicts of arrays."""
        return self._arrays["actor"]

    def init(self, key: Array, state: Any, params: Any) -> Any:
        return jnp.zeros((len(state.positions), self._actor.memory)) if self._actor.memory else ()

    def score(
        self, key: Array, carry: Any, state: Any, ts: TimeStep, params: Any
    ) -> tuple[Any, Array]:
        """float32 [N, A]. In their order, the actions are draws without replacement."""
        obs, arrays, actor, origin = ts.obs, self._arrays, self._actor, self._origin
        origin.require_fit(shapes_of(obs, leading=1), *ts.action_mask.shape)
        if origin.agent_index:
            obs = with_agent_index(obs, ts.active.shape)
        x: Any = standardized(features(obs, arrays["scale"]), arrays.get("moments"))
        noise = 0 if origin.deterministic else jax.random.gumbel(key, ts.action_mask.shape)

        def scores_of(logits: Array) -> Array:
            values = jnp.where(ts.action_mask, logits, -1e9)
            scores = values if origin.has_values else networks.masked(logits, ts.action_mask)
            return origin.habit(scores + noise, state, ts, params)

        env = None
        if actor.neighbours or by_team(actor):
            origin.require_world(state, params)
            env = params._env
            x = with_company(x, env, state, actor.neighbours, by_team(actor))
        carry, _, scores = actor_scores(
            key, actor, self.weights, x, carry, ts.active, origin.rounds, env, state, scores_of
        )
        return carry, jnp.where(origin.strangers(state, params), jnp.nan, scores)

    def act(
        self, key: Array, carry: Any, state: Any, ts: TimeStep, params: Any
    ) -> tuple[Any, Array]:
        carry, scores = self.score(key, carry, state, ts, params)
        is_lost = jnp.isnan(scores)
        best = jnp.where(is_lost, -jnp.inf, scores).argmax(axis=1).astype(jnp.int32)
        # The env reports -1 as invalid, whereas a wait would pass for a choice.
        is_invalid = is_lost.any(axis=1) & is_lost.all(axis=1, where=ts.action_mask)
        return carry, jnp.where(is_invalid, -1, best)


def policy_arrays(weights: dict[str, Any], scale: Any) -> dict[str, Any]:
    """A checkpoint's item "policy". `scale` [F] is as in training, whatever the map is later."""
    return acting_weights(weights) | {"scale": scale}


def acting_weights(weights: dict[str, Any]) -> dict[str, Any]:
    return {name: weights[name] for name in ("actor", "moments") if name in weights}


def policy_of(
    arrays: dict[str, Any],
    actor: networks.Network,
    description: Description,
    path: Path,
    deterministic: bool | None = None,
) -> TrainedPolicy:
    options, train = description.config["env"], _keys_of(description)
    share, has_values = train.get("share"), bool(train.get("has_values"))
    origin = _Origin(
        shapes=tuple(description.observation.items()),
        num_actions=description.actions,
        agent_index=bool(train.get("agent_index")),
        num_agents=_num_indices(description) or options["num_agents"] * (share == "none"),
        teams=description.teams if share == "team" else (),
        slot_teams=description.slot_teams or (),
        rounds=train.get("rounds", 1),
        habit=habit_for(options),
        deterministic=has_values if deterministic is None else deterministic,
        has_values=has_values,
        path=path,
        training=training_in(description),
    )
    return TrainedPolicy(arrays, actor, origin)


def training_in(description: Description) -> Training:
    options, train = description.config["env"], _keys_of(description)
    length = description.update, train["updates"]
    meaning = description.observers, description.slot_teams
    return Training(options["id"], options, *length, train, *meaning)


def sight_of(training: Training) -> dict[str, Any]:
    return {name: value for name, value in training.options.items() if name in _SIGHT}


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
    counts = len(description.teams), description.config["env"]["num_agents"]
    actor = separated(actor_of(shape, parts, body, description.actions), shape.share, *counts)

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


def architecture_of(checkpoint: Checkpoint) -> networks.NetworkSettings:
    """A key that the checkpoint lacks was added since, and so has its default."""
    try:
        return msgspec.convert(_keys_of(checkpoint.description), networks.NetworkSettings)
    except msgspec.ValidationError as error:
        raise FileError(checkpoint.path, None, f"it has a bad setting: {error}") from None


def _keys_of(description: Description) -> dict[str, Any]:
    """In a run from before jaxsim had these keys, such a one is a setting of the user's own."""
    train = description.config["train"]
    if "neighbours" in train and "rounds" in train:
        return train
    return {key: train[key] for key in train.keys() - {"neighbours", "rounds", "share"}}


def _num_indices(description: Description) -> int:
    config = description.config
    return int(config["env"]["num_agents"]) if config["train"].get("agent_index") else 0


def _show(shapes: Shapes) -> str:
    return str(shapes.get("", shapes))
