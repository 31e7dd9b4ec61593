"""`jaxsim train`"""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from jaxsim.cli.output import JsonFlag, SeedFlag, plain_console, print_json
from jaxsim.train import require_extra
from jaxsim.trials.progress import progress_bar

_UPDATES = "Raise it to extend a finished run.  [default: the config's, or 500]"


def command(
    config: Annotated[Path, Argument(help="A TOML config. Flags override it.")],
    out: Annotated[Path, Option(metavar="DIR", help="A new folder, or this run's, to resume.")],
    updates: Annotated[int | None, Option(min=1, max=2**31 - 1, help=_UPDATES)] = None,
    seed: SeedFlag = None,
    save_every: Annotated[int, Option(min=0, help="Seconds between checkpoints.")] = 30,
    as_json: JsonFlag = False,
) -> None:
    """Train one policy for all agents. The same command resumes a run that was stopped."""
    require_extra(training=True)
    from jaxsim.experiments.training import TrainJob
    from jaxsim.train.runner.training import run_training

    id, env, params, table, _ = training = TrainJob.create(config, updates=updates, seed=seed)
    updates = table.schedule.updates
    with progress_bar() as bar:
        task = bar.add_task("Compiling", total=updates * max(len(table.schedule.seeds), 1))

        def on_resume(folder: Path, update: int) -> None:
            bar.reset(task, completed=int(bar.tasks[0].completed) + update)
            news = "is finished" if update == updates else f"resumes after update {update}"
            print(f"The run in {folder} {news}.", file=sys.stderr)

        def on_update(row: dict[str, Any]) -> None:
            label = None if row["return"] is None else f"Return {row['return']:8.3f}"
            bar.update(task, advance=1, description=label or "Training")

        rows = run_training(
            env,
            params,
            table,
            out,
            task_id=id,
            save_seconds=save_every,
            on_resume=on_resume,
            on_update=on_update,
        )

    report = training.report(out, rows)
    if as_json:
        print_json(report)
    else:
        _print_summary(report, table.algorithm.logged_play)


def _print_summary(report: dict[str, Any], logged_play: str) -> None:
    lines = [
        "{env}: {agent_steps:,} agent-steps in {seconds:,.0f} s, {agent_steps_per_second:,.0f} "
        "a second, on {devices} x {platform}".format(**report)
    ]
    for run in report.get("runs", [report]):
        whose = f"Seed {run['seed']}, last" if "runs" in report else "Last"
        for key, what in ("metrics", f"episodes {logged_play}".strip()), ("eval", "evaluation"):
            if means := run.get(key):
                figures = ", ".join(
                    f"{name} {'-' if mean is None else format(mean, '.4g')}"
                    for name, mean in means.items()
                )
                lines.append(f"{whose} {what}: {figures}")
    files = "Each seed's run" if "runs" in report else "The policy, metrics.jsonl"
    lines.append(f"{files} and curve.png are in {report['out']}")
    plain_console().print("\n".join(lines), soft_wrap=True)
