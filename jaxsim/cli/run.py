"""`jaxsim run`"""

import contextlib
import json
from pathlib import Path
from typing import Annotated, Any

import jax
from rich.table import Table
from typer import Argument, Option

from jaxsim._episodes import episode_batch, play_episodes
from jaxsim._inputs import OptionError
from jaxsim.cli._files import require_not_input
from jaxsim.cli._options import make_env
from jaxsim.cli._output import JsonFlag, SeedFlag, plain_console, progress_bar
from jaxsim.cli._policies import explaining_faults, load_policy, task_of, warn_of_invalid_actions
from jaxsim.formats.config import Config, RunTable, load_config
from jaxsim.render._recording import recording_to

# With no number of worlds given: enough of them for this many agents, within a limit.
_DEFAULT_AGENTS, _MOST_DEFAULT_WORLDS = 4096, 64


def command(
    config: Annotated[Path | None, Argument(help="A TOML config. Flags override it.")] = None,
    env: Annotated[str | None, Option(metavar="ID", help="[default: Pathfinding-v0]")] = None,
    map: Annotated[Path | None, Option(help="A MovingAI .map file.")] = None,
    scen: Annotated[Path | None, Option(help="A MovingAI .scen file for that map.")] = None,
    agents: Annotated[int | None, Option(min=1, help="Agents in each world.")] = None,
    worlds: Annotated[int | None, Option(min=1, help="Worlds played side by side.")] = None,
    steps: Annotated[int | None, Option(min=1, help="The time limit of an episode.")] = None,
    policy: Annotated[str | None, Option(help="Built in, a checkpoint or module:name.")] = None,
    record: Annotated[Path | None, Option(help="Save world 0 here, for jaxsim view.")] = None,
    seed: SeedFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Play one episode in each world, and report the mean metrics and the speed."""
    file = Config() if config is None else load_config(config)
    table = file.table("run", RunTable)
    name = policy or table.policy
    try:
        player = load_policy(name, folder=Path() if policy else file.path.parent)
    except OptionError as error:
        raise error if policy else file.error("run", "policy", str(error)) from None
    env = env or (None if config else task_of(player))
    id, task, params = make_env(
        file, player, id=env, map=map, scen=scen, num_agents=agents, max_steps=steps
    )
    enough = min(max(_DEFAULT_AGENTS // task.num_agents, 1), _MOST_DEFAULT_WORLDS)
    worlds = worlds or table.worlds or enough
    batch = episode_batch(task, worlds)
    seed = table.seed if seed is None else seed

    recorder: Any = contextlib.nullcontext()
    if record is not None:
        named = file.env_options()
        require_not_input(record, config, map, scen, named.get("map"), named.get("scen"))
        recorder = recording_to(record, task, params, title=f"{id}, policy {name}, seed {seed}")

    with recorder as on_scene, progress_bar() as bar, explaining_faults(name):
        row = bar.add_task("Compiling", total=int(params.max_steps))
        episodes = play_episodes(
            jax.random.key(seed),
            batch,
            player,
            params,
            lambda step: bar.update(row, completed=step, description="Stepping"),
            on_scene,
        )
    warn_of_invalid_actions(name, episodes)
    stepping_seconds = episodes.seconds - episodes.setup_seconds

    report = {
        "env": id,
        "size": task.size,
        "agents": task.num_agents,
        "worlds": worlds,
        "policy": name,
        "seed": seed,
        "platform": jax.default_backend(),
        "devices": len(batch.devices) if batch.devices else 1,
        "metrics": {name: float(each.mean(dtype=float)) for name, each in episodes.metrics.items()},
        "agent_steps_per_second": episodes.agent_steps / stepping_seconds,
        "setup_seconds": episodes.setup_seconds,
        "compile_seconds": episodes.compile_seconds,
    }
    if as_json:
        print(json.dumps(report))
    else:
        _print_table(report)


def _print_table(report: dict[str, Any]) -> None:
    console = plain_console()
    console.print(
        "{env}, {size[0]}x{size[1]}: {worlds:,} x {agents:,} agents, "
        "policy {policy}, on {devices} x {platform}".format(**report),
        soft_wrap=True,
    )
    table = Table("metric")
    table.add_column("mean", justify="right")
    for name, value in report["metrics"].items():
        table.add_row(name, f"{value:,.3f}".rstrip("0").rstrip("."))
    table.add_section()
    table.add_row("agent-steps/s", f"{report['agent_steps_per_second']:,.0f}")
    table.add_row("set-up seconds", f"{report['setup_seconds']:.2f}")
    table.add_row("compile seconds", f"{report['compile_seconds']:.1f}")
    console.print(table)
