"""One seed's run in its folder: resuming, updates, evaluations and checkpoints.

Each key depends only on the seed and the update's number, and a checkpoint holds all else that an
update reads. So a resumed run repeats an unbroken one.
"""

import contextlib
import dataclasses
import functools
import time
from pathlib import Path
from typing import Any

import jax
import msgspec

from jaxsim.files.reading import FileError
from jaxsim.formats import checkpoint
from jaxsim.params import Params
from jaxsim.policies.checkpoint_checks import observers_of, slot_teams
from jaxsim.policies.episode_groups import play_in_groups
from jaxsim.policies.episodes import mean_metrics
from jaxsim.runtime.interrupts import saving
from jaxsim.runtime.memory import call_if_it_fits, require_fit
from jaxsim.train.algorithm import Algorithm
from jaxsim.train.curve import draw_curve, is_outdated
from jaxsim.train.imitation import Imitation
from jaxsim.train.networks.inputs import observation_shapes
from jaxsim.train.networks.user_networks import require_same_fields
from jaxsim.train.random_keys import evaluation_key, opponent_key, preparation_key, training_key
from jaxsim.train.runner.earlier_weights import Snapshots
from jaxsim.train.runner.folder import claim_folder, write_config
from jaxsim.train.runner.identity import MADE_FROM, RunConfig, require_same_content
from jaxsim.train.runner.log import Log, MetricsRow, as_lines, next_row
from jaxsim.train.runner.table import Schedule
from jaxsim.train.trained_policy import policy_arrays, policy_of

_START, _UPDATE = Algorithm.start, Algorithm.update


class Run:
    """Call `claim`, and unless the run `is_finished`, `begin` and then `advance`."""

    def __init__(
        self, algorithm: Algorithm, params: Params, schedule: Schedule, config: RunConfig, out: Path
    ) -> None:
        self.algorithm, self.params, self.schedule = algorithm, params, schedule
        self.config, self.out = config, out
        self.rows: list[MetricsRow] = []
        self.saved: checkpoint.Checkpoint | None = None
        self._num_saved = self._num_drawn = 0
        self._snapshots = (
            Snapshots(out, schedule.keep_every) if algorithm._meets_snapshots else None
        )

    @property
    def is_finished(self) -> bool:
        return len(self.rows) == self.schedule.updates

    @property
    def is_unsaved(self) -> bool:
        return len(self.rows) > self._num_saved

    def claim(self, stack: contextlib.ExitStack) -> None:
        """Hold the folder until `stack` closes, and read the metrics of its newest checkpoint."""
        self._stored = stack.enter_context(claim_folder(self.out, self.config.tables))
        if checkpoint.checkpoints_in(self.out):
            self.saved = checkpoint.open_checkpoint(self.out)
            self.config.require_same(self.out, self.saved.description.config)
            train, network = self.saved.description.config["train"], self.algorithm.settings.network
            require_same_fields(self.saved.path, train, network)
            stored, ours = train.get(MADE_FROM, {}), self.config.tables["train"][MADE_FROM]
            require_same_content(self.out, stored, ours)
            # The run began with what `init` held then, which may since have changed or gone.
            ours.pop("init", None)
            ours |= stored
            _require_updates(self.out, self.saved.description, self.schedule.updates)
            self.rows = msgspec.json.Decoder().decode_lines(self.saved.metrics())
            self._num_saved = len(self.rows)
            if self._snapshots and not self.is_finished:
                self._snapshots.require_all(len(self.rows))
        elif self._stored != self.config.tables:
            self.config.require_same(self.out, self._stored)

    def begin(self, stack: contextlib.ExitStack, template: Any, weights: dict[str, Any]) -> None:
        """Load the checkpoint, or else start with `weights` in place of those that are drawn."""
        algorithm, replanned = self.algorithm, self._stored["train"].get("updates")
        if self.is_finished and replanned == self.schedule.updates:
            return
        if self.saved is not None:
            learner, worlds = self._restored(self.saved, template)
            if self.schedule.init is not None:
                self._keep_scale(self.saved.read("policy", {"scale": algorithm._scale})["scale"])
        else:
            weights = dict(weights)
            self._keep_scale(weights.pop("scale", algorithm._scale))
            learner, worlds = self._started()
            learner = learner._replace(weights=learner.weights | weights)
        self._learner, self._worlds = jax.device_put((learner, worlds), algorithm.shardings)
        self._log = stack.enter_context(contextlib.closing(Log(self.out, self.rows)))
        if self._stored != self.config.tables:
            write_config(self.out, self.config.tables)
        self._last_save = time.perf_counter()

    def _started(self) -> Any:
        algorithm, key = self.algorithm, training_key(self.schedule.seed, 0)
        what = f"{algorithm.settings.worlds:,} worlds"
        return call_if_it_fits(what, algorithm.devices, _START, algorithm, key, self.params)

    def _restored(self, saved: checkpoint.Checkpoint, template: Any) -> Any:
        train, (learner, worlds) = saved.description.config["train"], template
        is_led = isinstance(self.algorithm, Imitation) and train.get("learner_share")
        if not is_led or MADE_FROM in train:
            return saved.read("training", template)
        # Before there was `made_from`, such a run stored no episodes, so new ones begin.
        stored = learner, worlds._replace(start=None, memory=None)
        learner, worlds = saved.read("training", stored)
        return learner, self._started()[1]._replace(kept=worlds.kept)

    def _keep_scale(self, scale: Any) -> None:
        """Weights that were learned on another map must see inputs that are scaled as they were."""
        if (scale != self.algorithm._scale).any():
            self.algorithm = dataclasses.replace(self.algorithm, _kept_scale=tuple(scale.tolist()))

    def advance(self, save_seconds: float) -> MetricsRow:
        """One update. An extended run follows the learning rates of a run of its new length."""
        algorithm, schedule, started = self.algorithm, self.schedule, time.perf_counter()
        update = len(self.rows) + 1
        key, remaining = training_key(schedule.seed, update), 1 - (update - 1) / schedule.updates
        weights = self._learner.weights
        worlds = algorithm.prepare(preparation_key(key), weights, self._worlds, self.params)
        args, pool = (key, self._learner, worlds, self.params), self._snapshots
        opponent = [pool.draw(opponent_key(key), len(self.rows), weights)] if pool else []
        require_fit("an update", algorithm.devices, _UPDATE, algorithm, *args, 1.0, *opponent)
        learner, worlds, statistics = algorithm.update(*args, remaining, *opponent)
        statistics, every = jax.device_get(statistics), schedule.eval_every
        if every is None and algorithm.logged_play:  # else no figure would be the policy's own
            every = schedule.updates
        is_due = every and (update % every == 0 or update == schedule.updates)
        evaluation = {"eval": self._evaluate(learner.weights)} if is_due else {}
        row = next_row(self.rows, statistics, time.perf_counter() - started) | evaluation

        with saving():
            self._learner, self._worlds = learner, worlds
            self.rows.append(row)
            self._log.add(row)
        is_kept = schedule.keep_every and update % schedule.keep_every == 0
        if self.is_finished or is_kept or time.perf_counter() - self._last_save >= save_seconds:
            self.save(is_last=self.is_finished)
        return row

    def save(self, is_last: bool) -> None:
        with saving():
            if is_last or is_outdated(self._num_drawn, len(self.rows)):
                draw_curve(self.rows, self.out / "curve.png")
                self._num_drawn = len(self.rows)
            policy = policy_arrays(self._learner.weights, self.algorithm._scale)
            items = {"policy": policy, "training": (self._learner, self._worlds)}
            checkpoint.save_checkpoint(self.out, self._description(), items, as_lines(self.rows))
            self._log.flush()
            self._last_save, self._num_saved = time.perf_counter(), len(self.rows)

    def _evaluate(self, weights: dict[str, Any]) -> dict[str, float | None]:
        """On the episodes that `jaxsim eval` plays with the run's seed, one for each world."""
        algorithm = self.algorithm
        arrays = jax.device_get(policy_arrays(weights, algorithm._scale))
        policy = policy_of(arrays, algorithm.actor, self._description(), self.out)
        key, count = evaluation_key(self.schedule.seed, 0), algorithm.settings.worlds
        return mean_metrics(play_in_groups(key, algorithm.env, count, policy, self.params))

    def _description(self) -> checkpoint.Description:
        return checkpoint.Description(
            version=checkpoint.VERSION,
            update=len(self.rows),
            config=self.config.tables,
            observation=observation_shapes(self.algorithm.env),
            actions=self.algorithm.actor.outputs,
            teams=tuple(self.algorithm.env.team_names),
            observers=observers_of(type(self.algorithm.env)),
            slot_teams=self._slot_teams,
        )

    @functools.cached_property
    def _slot_teams(self) -> tuple[str, ...] | None:
        is_by_slot = self.algorithm.settings.share == "none"
        return slot_teams(self.algorithm.env, self.params) if is_by_slot else None


def _require_updates(out: Path, saved: checkpoint.Description, updates: int) -> None:
    done, planned = saved.update, saved.config["train"]["updates"]
    # A forgotten flag must not change the learning rates of a run that is under way.
    if done < planned and updates != planned:
        cause = f"its run is at update {done} of {planned}, not of {updates}"
        advice = f"finish it with updates = {planned}, and then it can be extended"
        raise FileError(out, None, f"{cause}; {advice}")
    if updates < done:
        cause = f"its run has had {done} updates, more than the {updates} that are asked for"
        raise FileError(out, None, f"{cause}; ask for at least {done}, or choose a new folder")
