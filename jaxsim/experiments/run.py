"""One policy playing one episode in each world, as a config's `[run]` table describes it."""

import contextlib
import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax

from jaxsim.files.writing import require_not_input, require_own_kind
from jaxsim.formats.config import Config, RunTable, load_config, paths_in
from jaxsim.formats.recording import is_recording
from jaxsim.inputs.values import OptionError
from jaxsim.league.playing import play_problem, require_own_options, task_of
from jaxsim.league.problem import read_problem
from jaxsim.league.reading import is_result
from jaxsim.league.recording import league_shapes
from jaxsim.policies.driver import OnProgress
from jaxsim.policies.episodes import Episodes, episode_batch, mean_metrics, play_episodes
from jaxsim.policies.habits import rules_behind
from jaxsim.policies.plan_player import planning_failures
from jaxsim.policies.shielded import Shielded
from jaxsim.policies.training_record import training_of
from jaxsim.policy import Policy
from jaxsim.render import Recording
from jaxsim.render.export import require_recording_path
from jaxsim.render.recording import recording_to
from jaxsim.runtime.devices import default_device
from jaxsim.task_base.arguments import observation_options_of
from jaxsim.trials.env_from_config import make_env
from jaxsim.trials.lineup import Lineup
from jaxsim.trials.runner import Row, Trial

# With no number of worlds given: enough of them for this many agents, within a limit.
_DEFAULT_AGENTS, _MOST_DEFAULT_WORLDS = 4096, 64


@dataclasses.dataclass(frozen=True)
class RunJob:
    """In its methods, `options` are keys of `[env]`, and world 0's episode is saved at `record`."""

    config: Path | None
    file: Config
    policy_name: str
    policy: Policy
    worlds: int | None
    seed: int

    @classmethod
    def create(
        cls, config: Path | None, policy: Any, worlds: int | None, seed: int | None, shield: bool
    ) -> "RunJob":
        """Arguments override the config, unless they are None."""
        file = Config() if config is None else load_config(config)
        table = file.table("run", RunTable)
        player = Lineup(policy or None, shield or table.shield, file, "run", table.policy).only()
        seed = table.seed if seed is None else seed
        return cls(config, file, *player, worlds or table.worlds, seed)

    def trial(self, options: dict[str, Any], record: Path | None) -> Trial:
        if (training := training_of(self.policy)) and not (options["id"] or self.config):
            options = options | observation_options_of(self.policy) | {"id": training.task}
        id, env, params = make_env(self.file, self.policy, **options)
        enough = min(max(_DEFAULT_AGENTS // env.num_agents, 1), _MOST_DEFAULT_WORLDS)
        batch = episode_batch(env, self.worlds or enough, self.policy)
        recorder: Any = contextlib.nullcontext()
        if record is not None:
            tables = options, self.file.env_options()
            inputs = [path for table in tables for path in paths_in(table).values()]
            require_not_input(record, self.config, *inputs)
            require_own_kind(record, "a recording", is_recording)
            recorder = recording_to(record, env, params, self._title(id))

        def play(on_progress: OnProgress) -> tuple[Row, bool]:
            with recorder as on_scene:
                key = jax.random.key(self.seed)
                played = play_episodes(key, batch, self.policy, params, on_progress, on_scene)
            row = {"env": id, "size": env.size, "agents": env.num_agents}
            row |= self._report(played, batch.num_worlds, batch.devices)
            row |= planning_failures(played.planned)
            if rule := rules_behind(self.policy, env):
                row["notes"] = rule
            return row, played.invalid_actions

        return Trial(self.policy_name, play, size=int(params.max_steps))

    def league_trial(
        self, path: Path, out: Path | None, options: dict[str, Any], record: Path | None
    ) -> Trial:
        """The problem at `path` fixes the world. One of 2024 leaves the assignment open."""
        problem, steps = read_problem(path), options["max_steps"]
        if (self.worlds or 1) != 1:
            raise ValueError(f"--league plays one world of {task_of(problem)}")
        own = self.file.env_options()
        own |= {"id": options["id"]} if options["id"] else {}
        if own.get("id") == task_of(problem):
            del own["id"]
        try:
            require_own_options(problem, own)
        except OptionError as error:
            if error.option in self.file.env_options():
                raise self.file.error("env", error.option, str(error)) from None
            raise
        if paths_in(options) or options["num_agents"]:
            flags = "--orders, --map, --scen and --agents"
            raise ValueError(f"a League problem fixes {flags}: leave them out")
        if steps is None:
            raise ValueError("--league needs --steps, since a problem does not state its length")
        for output in filter(None, (out, record)):
            require_not_input(output, self.config, *problem.files)
        if out is not None:
            require_own_kind(out, "a result of the League", is_result)
        if record is not None:
            require_recording_path(record)
            require_own_kind(record, "a recording", is_recording)
            league_shapes(problem, steps)

        def play(on_progress: OnProgress) -> tuple[Row, bool]:
            result, played = play_problem(problem, self.policy, steps, self.seed, on_progress, own)
            if out is not None:
                result.save(out)
            if record is not None:
                Recording.from_league(result, title=self._title(path.name)).save(record)
            row = {"env": own.get("id", task_of(problem)), "size": problem.walls.shape}
            row["agents"] = len(problem.starts)
            row |= self._report(played, 1, None) | {"tasks": result.tasks}
            row["metrics"] = {name: values.item() for name, values in played.metrics.items()}
            return row | {"seconds_per_step": result.seconds.mean()}, played.invalid_actions

        return Trial(self.policy_name, play, size=steps)

    def _title(self, world: str) -> str:
        return f"{world}, policy {self.policy_name}, seed {self.seed}"

    def _report(self, played: Episodes, worlds: int, devices: Sequence[Any] | None) -> Row:
        devices = devices or [default_device()]
        return {
            "worlds": worlds,
            "policy": self.policy_name,
            "shield": isinstance(self.policy, Shielded),
            "seed": self.seed,
            "platform": devices[0].platform,
            "devices": len(devices),
            "metrics": mean_metrics([played]),
            "agent_steps_per_second": played.agent_steps / (played.seconds - played.setup_seconds),
            "setup_seconds": played.setup_seconds,
            "compile_seconds": played.compile_seconds,
        }
