"""The runner: it takes the runs of one or several seeds from where they stand to their end."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from jaxsim.env import Env
from jaxsim.formats.checkpoint import checkpoints_in
from jaxsim.formats.seed_folders import require_only_seeds, seed_folder
from jaxsim.params import Params, _played_in
from jaxsim.runtime.compilations import forget_edited_code, make_room_to_compile
from jaxsim.runtime.devices import devices_for
from jaxsim.runtime.interrupts import rescuing, saving, watching_ctrl_c
from jaxsim.task_base.arguments import require_params
from jaxsim.train.algorithm import Algorithm
from jaxsim.train.curve import draw_groups
from jaxsim.train.networks.user_networks import require_rows_apart
from jaxsim.train.random_keys import training_key
from jaxsim.train.runner.checks import require_trainable
from jaxsim.train.runner.earlier_weights import first_weights
from jaxsim.train.runner.identity import made_from, run_config, with_kept_defaults
from jaxsim.train.runner.log import MetricsRow
from jaxsim.train.runner.run import Run
from jaxsim.train.runner.table import TrainTable


def make_algorithm(env: Env[Any, Any], table: TrainTable) -> Algorithm:
    algorithm = table.algorithm(env, table.settings, tuple(devices_for(table.settings.worlds)))
    require_trainable(algorithm, table)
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
    *,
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
    forget_edited_code(type(env), table.algorithm, type(table.settings.network))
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
