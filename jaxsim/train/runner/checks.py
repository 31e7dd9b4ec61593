"""Whether an algorithm's settings fit the task and the memory, before anything is allocated."""

import itertools
from typing import Any

from gymnasium import spaces

from jaxsim.env import Env
from jaxsim.inputs.values import INT32_MAX, OptionError
from jaxsim.policies.checkpoint_checks import require_observation
from jaxsim.runtime.memory import require_memory
from jaxsim.train.algorithm import Algorithm
from jaxsim.train.networks.actor_critic import MESSAGE_SIZE, num_slots
from jaxsim.train.networks.inputs import observation_shapes
from jaxsim.train.runner.table import TrainTable


def require_trainable(algorithm: Algorithm, table: TrainTable) -> None:
    _require_inputs(algorithm.env, table.settings)
    _require_teams(algorithm, table)
    _require_room(algorithm)


def _require_inputs(env: Env[Any, Any], settings: Any) -> None:
    shapes = observation_shapes(env).values()  # this refuses other spaces than boxes
    if spaces.flatdim(env.observation_space) == 0:
        raise OptionError("these agents observe nothing, so they cannot learn", "observation")
    require_observation(getattr(settings, "expert", None), env, "the expert")
    if settings.network == "conv" and not any(len(shape) == 3 for shape in shapes):
        cause = 'network = "conv" needs observations of shape [C, H, W], such as windows'
        raise OptionError(f"{cause}; these have shape {next(iter(shapes))}", "observation")


def _require_teams(algorithm: Algorithm, table: TrainTable) -> None:
    env = algorithm.env
    lack = f"needs a task with teams, and {type(env).__name__} has no team_names"
    if table.settings.share == "team" and not env.team_names:
        raise OptionError(f'share = "team" {lack}', "share")
    if algorithm._meets_snapshots:
        if len(env.team_names) < 2:
            raise OptionError(f"opponents {lack} to set against each other", "opponents")
        if not table.schedule.keep_every:
            raise OptionError("opponents are kept checkpoints, so give keep_every", "opponents")
        if table.settings.worlds < (least := len(env.team_names)):
            cause = "with opponents, each team needs a world of its own"
            raise OptionError(f"{cause}, so worlds must be at least {least}", "worlds")


def _require_room(algorithm: Algorithm) -> None:
    env, settings, devices = algorithm.env, algorithm.settings, algorithm.devices
    width = spaces.flatdim(env.observation_space) + settings.agent_index * env.num_agents
    reuse, slots = getattr(settings, "reuse", 1), num_slots(settings.neighbours)
    samples = settings.worlds * settings.rollout_steps * env.num_agents * reuse
    rollout = f"worlds x rollout_steps x agents{' x reuse' * (reuse > 1)} = {samples:,} samples"
    require_memory(rollout, samples * (width + 32 + 8 * slots), devices)
    if samples > INT32_MAX // 2:
        raise ValueError(f"{rollout} are more than the {INT32_MAX // 2:,} that an update can take")
    # Two networks of float32, each with a gradient and Adam's two moments.
    sets = {"team": len(env.team_names), "none": env.num_agents}.get(settings.share, 1)
    weights = 32 * sets * sum(a * b for a, b in itertools.pairwise((width, *settings.hidden)))
    rows = max(min(settings.minibatch_size, samples), settings.worlds * env.num_agents)
    rows *= sets if settings.neighbours else 1
    activations = 4 * rows * max((width, *settings.hidden))
    require_memory(f"hidden = {list(settings.hidden)}", weights + activations, devices)
    require_memory(f"neighbours = {settings.neighbours}", 4 * rows * slots * MESSAGE_SIZE, devices)
    require_memory(f"memory = {settings.memory}", 16 * 3 * settings.memory**2, devices)
