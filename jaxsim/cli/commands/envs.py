"""`jaxsim envs`"""

import dataclasses
import inspect
from typing import Any

from rich.table import Column, Table

from jaxsim.cli.output import JsonFlag, plain_console, print_json
from jaxsim.params import param_defaults
from jaxsim.presets import preset_forms
from jaxsim.registry import registered_ids, task_type


def command(as_json: JsonFlag = False) -> None:
    """List the tasks, with their options, defaults, choices and presets."""
    tasks = {id: _describe(id) for id in registered_ids()}
    if as_json:
        print_json(tasks)
        return
    table = Table(Column("task", overflow="fold"), "options", show_lines=True)
    for id, task in tasks.items():
        choices = task["choices"]
        options = (_spelled(name, value, choices) for name, value in task["options"].items())
        presets = [f"preset: {form}" for form in task["presets"]]
        about = "\n\n".join([id, task["summary"], *presets])
        table.add_row(about, "\n".join(options))
    plain_console().print(table)


def _describe(id: str) -> dict[str, Any]:
    task = task_type(id)
    options = {field.name: field.default for field in dataclasses.fields(task)}
    options |= param_defaults(task.params_type) | {"num_active": task.num_agents}
    summary = (inspect.getdoc(task) or "").partition("\n")[0]
    presets = preset_forms(id)
    return {"summary": summary, "options": options, "choices": task.choices, "presets": presets}


def _spelled(name: str, default: Any, choices: dict[str, tuple[str, ...]]) -> str:
    others = [choice for choice in choices.get(name, ()) if choice != default]
    return f"{name}={default!r}" + (f" (or {', '.join(others)})" if others else "")
