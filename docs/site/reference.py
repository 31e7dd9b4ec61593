"""Writes docs/reference/ from the docstrings and the commands' help: `make reference`."""

import inspect
import pkgutil
from collections.abc import Iterator
from typing import Any, NamedTuple

import typer

from docs.site.docstrings import FOLDER, entry, is_from_jaxsim
from jaxsim.cli import app
from jaxsim.registry import registered_ids, task_type

NOTICE = "<!-- `make reference` writes this page from the source. Do not edit it. -->"


class Page(NamedTuple):
    title: str
    lead: str
    names: str  # under `jaxsim.`, with spaces between them. A package stands for all it exports.


def _task_packages() -> str:
    tasks = filter(is_from_jaxsim, map(task_type, registered_ids()))
    return " ".join(dict.fromkeys(f"envs.{task.__module__.split('.')[2]}" for task in tasks))


PAGES = {
    "envs": Page(
        "Envs and states",
        "[Stepping](../stepping.md) shows these in use, and [extending](../extending.md) shows how"
        " to override the hooks.",
        "make register Env Params State TimeStep Briefing Outcome testing",
    ),
    "batches": Page(
        "Batches and policies",
        "[Stepping](../stepping.md#many-worlds) and [policies](../policies.md) show these in use.",
        "Batch BatchTimeStep rollout collect Steps Policy host_policy keep_compilations policies",
    ),
    "scenarios": Page(
        "Scenarios and map files",
        "[Scenarios and maps](../scenarios.md) shows these in use.",
        "Scenario stack_scenarios load_map load_cells load_scenario load_queries text_map"
        " load_league load_orders OrderLog scenarios",
    ),
    "tasks": Page(
        "Task classes",
        "Pass a task's options to `jaxsim.make`, or import its classes to"
        " [subclass it](../extending.md). Every task also has the options of"
        " [`Env`](envs.md#env) and [`Params`](envs.md#params).",
        _task_packages(),
    ),
    "grid": Page(
        "Grid functions",
        "These are the [building blocks](../seeing.md) of tasks. Those in `jaxsim.grid` are pure"
        " JAX and take one world.",
        "landmark_step grid",
    ),
    "search": Page(
        "Paths and plans",
        "[Search](../search.md) shows these in use.",
        "shortest_paths search.paths.ShortestPaths distance_fields solve Plan check_plan"
        " search.checking.PlanCheck search.checking.Fault planner follow_plan load_plan save_plan",
    ),
    "experiments": Page(
        "Experiments",
        "The pages on [evaluation](../evaluation.md), [sweeps](../sweeps.md),"
        " [POGEMA](../pogema.md) and [the League](../league.md) show these in use.",
        "load_env evaluate cross_play sweep benchmark_pogema play_league check_league LeagueResult",
    ),
    "adapters": Page(
        "Adapter functions",
        "[Adapters](../adapters.md) shows these in use. An adapter whose library is not installed"
        " raises `ModuleNotFoundError`.",
        "adapters",
    ),
    "training": Page(
        "Training functions",
        "These need the `train` extra. [Training](../training.md) shows the first three in use, and"
        " the rest are for [an algorithm of your own](../algorithms.md#an-algorithm-of-your-own).",
        """
        train.train train.load_policy train.plot_curves
        train.algorithm.Algorithm train.algorithm.Learner
        train.ongoing.Ongoing train.ongoing.Worlds train.ongoing.Step
        train.qmix.QMIX train.ppo.PPO train.ppo.advantages
        train.pathfinding.problem_of train.pathfinding.is_planner train.pathfinding.plans_of
        train.pathfinding.rivals train.samples.with_kept train.samples.mirrored
        train.networks.NetworkSettings train.algorithm.AlgorithmSettings
        train.networks.actor train.networks.critic
        train.networks.Network.run train.networks.masked train.networks.of_action
        train.networks.own_part
        """,
    ),
    "rendering": Page(
        "Scenes and recordings",
        "[Viewing](../viewing.md#from-python) shows these in use.",
        "Scene render",
    ),
}


def entries() -> dict[str, dict[str, Any]]:
    """By page, the public values under their full names. A value is listed only once."""
    pages: dict[str, dict[str, Any]] = {}
    for file, page in PAGES.items():
        pages[file] = {}
        for name, value in (pair for short in page.names.split() for pair in _named(short)):
            if not any(value is other for listed in pages.values() for other in listed.values()):
                pages[file][name] = value
    return pages


def _named(short: str) -> Iterator[tuple[str, Any]]:
    name = f"jaxsim.{short}"
    value = pkgutil.resolve_name(name)
    if not inspect.ismodule(value):
        yield name, value
        return
    for member in getattr(value, "__all__", None) or _classes_in(value):
        yield f"{name}.{member}", getattr(value, member)


def _classes_in(module: Any) -> list[str]:
    classes = inspect.getmembers(module, inspect.isclass)
    return [name for name, cls in classes if name[0] != "_" and cls.__module__ == module.__name__]


def texts() -> dict[str, str]:
    """The text of each page, by its file's name."""
    pages = entries()
    classes = [v for listed in pages.values() for v in listed.values() if inspect.isclass(v)]
    written = {"commands.md": list(_commands())}
    for file, listed in pages.items():
        written[f"{file}.md"] = [
            f"# {PAGES[file].title}",
            PAGES[file].lead,
            *_body(listed, classes),
        ]
    return {
        file: "\n\n".join(filter(None, [title, NOTICE, *rest])) + "\n"
        for file, (title, *rest) in written.items()
    }


def _body(listed: dict[str, Any], classes: list[type]) -> Iterator[str]:
    shorts = [name.rpartition(".")[2] for name in listed]
    # An anchor has no capitals, so `Beams` needs another heading than `beams`.
    headings = [f"{s} class" if s.lower() in set(shorts) - {s} else s for s in shorts]
    anchors = [heading.lower().replace(" ", "-") for heading in headings]
    yield ", ".join(f"[`{s}`](#{anchor})" for s, anchor in zip(shorts, anchors, strict=True))
    for heading, (name, value) in zip(headings, listed.items(), strict=True):
        yield f"## {heading}"
        yield from entry(name, value, classes)


def _commands() -> Iterator[str]:
    yield "# Commands"
    yield "This is what `--help` prints. [The command line](../command-line.md) explains the rest."
    group: Any = typer.main.get_command(app)
    for name, command in group.commands.items():
        yield f"## jaxsim {name}"
        yield command.help
        rows = [_row(parameter) for parameter in command.params if not parameter.hidden]
        yield "\n".join(["| argument | meaning |", "| --- | --- |", *rows])


def _row(parameter: Any) -> str:
    flag = parameter.opts[0]
    written = f"{flag} {parameter.metavar or ''}" if flag[0] == "-" else parameter.metavar or flag
    meaning = parameter.help or ""
    if parameter.required:
        meaning += " [required]"
    elif parameter.default is not None and parameter.default is not False:
        meaning += f" [default: {parameter.default}]"
    written = written.strip().replace("|", "`, `")
    return f"| `{written}` | {meaning.strip()} |"


if __name__ == "__main__":
    for file, text in texts().items():
        (FOLDER / file).write_text(text, "utf-8")
