"""A run of PPO from start to end: its metrics, its checkpoints and its resumption."""

import dataclasses
import hashlib
import itertools
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import msgspec
import numpy as np
from gymnasium import spaces

from jaxsim._devices import devices_for
from jaxsim._inputs import INT32_MAX, OptionError, unknown
from jaxsim._limits import require_memory
from jaxsim.env import Env
from jaxsim.formats import checkpoint
from jaxsim.formats._atomic import write_atomically
from jaxsim.formats._text import FileError
from jaxsim.formats.config import Count, Seed
from jaxsim.params import Params, param_defaults
from jaxsim.registry import registered_ids, task_type
from jaxsim.train._curve import draw_curve
from jaxsim.train._folder import Tables, claim_folder, require_same_run
from jaxsim.train._keys import training_key
from jaxsim.train._policy import observation_shapes, policy_arrays
from jaxsim.train.networks import feature_scale
from jaxsim.train.ppo import LOSS_TERMS, PPO, Settings

Row = dict[str, Any]


class TrainTable(Settings, frozen=True):
    """`[train]`: the settings, and two values that change no compilation."""

    updates: Count = 500
    seed: Seed = 0


def table_from(settings: dict[str, Any]) -> TrainTable:
    for name in settings.keys() - TrainTable.__struct_fields__:
        raise ValueError(unknown("setting", name, TrainTable.__struct_fields__))
    plain = {name: np.asarray(value).tolist() for name, value in settings.items()}
    try:
        return msgspec.convert(plain, TrainTable)
    except msgspec.ValidationError as error:
        raise ValueError(f"bad setting: {error}") from None


def make_ppo(env: Env[Any, Any], table: TrainTable) -> PPO:
    settings = Settings(**{name: getattr(table, name) for name in Settings.__struct_fields__})
    ppo = PPO(env, settings, tuple(devices_for(table.worlds)))
    _require_room(ppo)
    return ppo


def run_training(
    env: Env[Any, Any],
    params: Params,
    table: TrainTable,
    out: Path,
    task_id: str | None = None,
    save_seconds: float = 30,
    on_resume: Callable[[int], None] = lambda update: None,
    on_update: Callable[[Row], None] = lambda row: None,
) -> list[Row]:
    """Train in `out`, from its newest checkpoint if it has one. Gives the metrics of every update.

    Each key depends only on the seed and the update's number, and a checkpoint holds all else
    that an update reads. So a resumed run repeats an unbroken one.
    """
    ppo, config = make_ppo(env, table), _config(task_id, env, params, table)
    # Tracing finds the faults of a task before a folder is claimed for it.
    template = PPO.start.eval_shape(ppo, training_key(table.seed, 0), params)
    with claim_folder(out, config):
        if checkpoint.checkpoints_in(out):
            saved = checkpoint.open_checkpoint(out)
            require_same_run(saved.path, saved.description.config, config)
            rows = msgspec.json.Decoder().decode_lines(saved.metrics())
            on_resume(len(rows))
            if len(rows) == table.updates:
                return rows
            learner, worlds = jax.device_put(saved.read("training", template), ppo.shardings)
        else:
            rows, (learner, worlds) = [], ppo.start(training_key(table.seed, 0), params)
        # Lines from after the checkpoint are dropped: those updates are about to be repeated.
        with write_atomically(out / "metrics.jsonl") as file:
            file.write(_as_lines(rows))

        last_update = last_save = time.perf_counter()
        for update in range(len(rows) + 1, table.updates + 1):
            key, remaining = training_key(table.seed, update), 1 - (update - 1) / table.updates
            learner, worlds, statistics = ppo.update(key, learner, worlds, params, remaining)
            statistics, now = jax.device_get(statistics), time.perf_counter()
            rows.append(_row(update, statistics, now - last_update, rows))
            last_update = now
            _append(out / "metrics.jsonl", rows[-1])
            if update == table.updates or now - last_save >= save_seconds:
                draw_curve(rows, out / "curve.png")
                _save(out, ppo, config, (learner, worlds), rows)
                last_save = time.perf_counter()
            on_update(rows[-1])
        return rows


def _require_room(ppo: PPO) -> None:
    env, settings = ppo.env, ppo.settings
    observation_shapes(env)  # refuses other spaces than boxes
    width = spaces.flatdim(env.observation_space)
    if width == 0:
        raise OptionError("these agents observe nothing, so they cannot learn", "observation")
    samples = settings.worlds * settings.rollout_steps * env.num_agents
    rollout = f"worlds x rollout_steps x agents = {samples:,} samples"
    require_memory(rollout, samples * (width + 32), ppo.devices)
    if samples > INT32_MAX // 2:
        raise ValueError(f"{rollout} are more than the {INT32_MAX // 2:,} that an update can take")
    # Two networks of float32, each with a gradient and Adam's two moments.
    weights = 32 * sum(a * b for a, b in itertools.pairwise((width, *settings.hidden)))
    rows = max(min(settings.minibatch_size, samples), settings.worlds * env.num_agents)
    activations = 4 * rows * max((width, *settings.hidden))
    require_memory(f"hidden = {list(settings.hidden)}", weights + activations, ppo.devices)


def _config(task_id: str | None, env: Env[Any, Any], params: Params, table: TrainTable) -> Tables:
    """Every option, as it reads back from JSON. Maps and other arrays stand as checksums."""
    options = {field.name: getattr(env, field.name) for field in dataclasses.fields(env)}
    for name in param_defaults(type(params)):
        options[name] = _plain(getattr(params, name))
    tables = {"env": {"id": task_id or _id_of(env)} | options, "train": table}
    return msgspec.json.decode(msgspec.json.encode(tables, enc_hook=repr), type=Tables)


def _id_of(env: Env[Any, Any]) -> str:
    ids = (id for id in registered_ids() if task_type(id) is type(env))
    return next(ids, type(env).__name__)


def _plain(value: Any) -> Any:
    leaves = [np.asarray(leaf) for leaf in jax.tree.leaves(value)]
    if len(leaves) == 1 and leaves[0].ndim == 0:
        return _number(leaves[0])
    digest = hashlib.sha256(b"".join(leaf.tobytes() for leaf in leaves))
    return f"sha256:{digest.hexdigest()}" if leaves else None


def _number(value: Any) -> Any:
    """Through its shortest text, so that a float32 of 0.2 is written as 0.2."""
    return float(str(value)) if value.dtype.kind == "f" else value.item()


def _row(update: int, statistics: Any, seconds: float, earlier: list[Row]) -> Row:
    values = jax.tree.map(_number, statistics)
    if not all(math.isfinite(values[name]) for name in LOSS_TERMS):
        raise ValueError(
            f"the loss is not finite at update {update}: "
            "check the task's rewards and observations, or lower learning_rate"
        )
    before = earlier[-1] if earlier else {"agent_steps": 0, "seconds": 0}
    ended = values["episodes"] > 0
    return {
        "update": update,
        "agent_steps": before["agent_steps"] + values["agent_steps"],
        "seconds": round(before["seconds"] + seconds, 4),
        "episodes": values["episodes"],
        "return": values["return"] if ended else None,
        "metrics": {name: mean if ended else None for name, mean in values["metrics"].items()},
    } | {name: values[name] for name in LOSS_TERMS}


def _as_lines(rows: list[Row]) -> bytes:
    return msgspec.json.Encoder().encode_lines(rows)


def _append(path: Path, row: Row) -> None:
    try:
        with path.open("ab") as file:
            file.write(_as_lines([row]))
    except OSError as error:
        raise FileError(path, None, f"cannot be written: {error.strerror}") from error


def _save(out: Path, ppo: PPO, config: Tables, training: Any, rows: list[Row]) -> None:
    description = checkpoint.Description(
        version=checkpoint.VERSION,
        update=len(rows),
        config=config,
        observation=observation_shapes(ppo.env),
        actions=ppo.actor.outputs,
    )
    policy = policy_arrays(training[0].weights["actor"], feature_scale(ppo.env.observation_space))
    items = {"policy": policy, "training": training}
    checkpoint.save_checkpoint(out, description, items, _as_lines(rows))
