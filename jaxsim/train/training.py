"""The runner: it takes the runs of one or several seeds from where they stand to their end."""

import contextlib
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gymnasium import spaces

from jaxsim.env import Env
from jaxsim.formats.checkpoint import checkpoints_in
from jaxsim.formats.seed_folders import require_only_seeds, seed_folder
from jaxsim.inputs.values import INT32_MAX, OptionError
from jaxsim.params import Params, _played_in
from jaxsim.policies.checkpoint_checks import require_observation
from jaxsim.runtime.compilations import make_room_to_compile
from jaxsim.runtime.devices import devices_for
from jaxsim.runtime.interrupts import rescuing, saving, watching_ctrl_c
from jaxsim.runtime.memory import require_memory
from jaxsim.task_base.arguments import require_params
from jaxsim.train.algorithm import Algorithm
from jaxsim.train.config import run_config
from jaxsim.train.curve import draw_groups
from jaxsim.train.defaults import with_kept_defaults
from jaxsim.train.inputs import observation_shapes
from jaxsim.train.keys import training_key
from jaxsim.train.log import MetricsRow
from jaxsim.train.made_from import made_from
from jaxsim.train.probe import require_rows_apart
from jaxsim.train.run import Run
from jaxsim.train.table import TrainTable
from jaxsim.train.talk import MESSAGE_SIZE, num_slots
from jaxsim.train.warm_start import first_weights


def make_algorithm(env: Env[Any, Any], table: TrainTable) -> Algorithm:
    algorithm = table.algorithm(env, table.settings, tuple(devices_for(table.settings.worlds)))
    _require_inputs(env, table.settings)
    _require_teams(algorithm, table)
    _require_room(algorithm)
    return algorithm


def run_folders(table: TrainTable, out: Path) -> dict[int, Path]:
    """By seed."""
    schedule = table.schedule
    return {seed: seed_folder(out, seed) for seed in schedule.seeds} or {schedule.seed: out}


def run_training(
    env: Env[Any, Any],
    params: Params,
    table: TrainTable,
    out: Path,
    task_id: str | None = None,
    save_seconds: float = 30,
    on_resume: Callable[[Path, int], object] = lambda folder, update: None,
    on_update: Callable[[MetricsRow], object] = lambda row: None,
) -> dict[int, list[MetricsRow]]:
    """Train in `out`, from the newest checkpoints. Gives the metrics of every update, by seed.

    Seeds take turns at one compiled update, so each ends exactly as it would have alone.
    """
    require_params(env, params)
    make_room_to_compile()
    folders = run_folders(table, out)
    table = with_kept_defaults(table, folders.values())
    algorithm, runs, params = make_algorithm(env, table), [], _played_in(env, params)
    # The faults of a task, a network and `init` are found before a folder is claimed for them.
    template = Algorithm.start.eval_shape(algorithm, training_key(0, 0), params)
    is_new = any(not (folder.is_dir() and checkpoints_in(folder)) for folder in folders.values())
    if is_new:
        require_rows_apart(algorithm.actor)
    weights = {}
    # A run that has begun needs no `init`, but is told apart by it for as long as it is there.
    with contextlib.suppress(*() if is_new else (ValueError,)):
        weights = first_weights(algorithm, table, params, template[0].weights)
    content = made_from(env, table, weights)
    for seed, folder in folders.items():
        own = table.of_seed(seed)
        config = run_config(task_id, env, params, own, content)
        runs.append(Run(algorithm, params, own.schedule, config, folder))
    if table.schedule.seeds:
        require_only_seeds(out)

    with contextlib.ExitStack() as stack:
        # Existing runs come first, so that their refusal leaves no new folder behind.
        for run in sorted(runs, key=lambda run: not run.out.exists()):
            run.claim(stack)
        for run in runs:
            if run.rows:
                on_resume(run.out, len(run.rows))
            run.begin(stack, template, weights)
        is_needed = not all(run.is_finished for run in runs) or not (out / "curve.png").exists()
        _take_turns(runs, save_seconds, on_update)
        if table.schedule.seeds and is_needed:
            draw_groups({"": [run.rows for run in runs]}, out / "curve.png")
    return {run.schedule.seed: run.rows for run in runs}


def _take_turns(
    runs: list[Run], save_seconds: float, on_update: Callable[[MetricsRow], object]
) -> None:
    def save_all() -> None:
        with saving():  # one block, so that the process cannot be ended between two runs
            for run in runs:
                if run.is_unsaved:
                    run.save(is_last=True)

    # With something to save, Ctrl-C waits for the update in hand.
    with (
        rescuing(save_all),
        watching_ctrl_c(defer=lambda: any(run.is_unsaved for run in runs)) as ctrl_c,
    ):
        while not ctrl_c.pressed and (going := [run for run in runs if not run.is_finished]):
            run = min(going, key=lambda run: len(run.rows))
            on_update({"seed": run.schedule.seed} | run.advance(save_seconds))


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
