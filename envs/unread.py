"""The refusal of the parts of a scenario that a task has no use for."""

from typing import Any

import numpy as np

from jaxsim import Env, Scenario


def refuse_unread(task: Env[Any, Any], stack: Scenario, *read: str) -> None:
    """`read` names what the task uses: "goal lists", "landmarks", or a key of `extras`.

    Every scenario may have first goals, since those that are drawn or loaded always do.
    """
    if not type(task).__module__.startswith("jaxsim."):
        return  # a subclass may read more, which `make` finds out by tracing it
    parts = {
        "goal lists": bool((np.diff(stack.goal_offsets) > 1).any()),
        "landmarks": bool((stack.landmark_kinds >= 0).any()),
    }
    unread = [name for name, is_there in parts.items() if is_there and name not in read]
    if unread := unread + [f"extras[{name!r}]" for name in stack.extras if name not in read]:
        cause = f"with these options, {type(task).__name__} has no use for the scenarios'"
        raise ValueError(f"{cause} {' and '.join(unread)}, so leave them out")
