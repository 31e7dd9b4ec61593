"""The events of one step: the task's own, and those that show in any two scenes.

page/events.js follows the same rules.
"""

import collections

import numpy as np
from numpy.typing import NDArray

from jaxsim.formats.recording import Arrays, Caption
from jaxsim.render.frames import has_goal

Agents = NDArray[np.bool_]  # [N]


def same_cells(cells: NDArray[np.int16], others: NDArray[np.int16]) -> Agents:
    """From [N, 2] each."""
    return np.asarray((cells[:, 0] == others[:, 0]) & (cells[:, 1] == others[:, 1]))


def on_goal(frame: Arrays) -> Agents:
    if "goals" not in frame:
        return np.zeros_like(frame["present"])
    return has_goal(frame) & same_cells(frame["goals"], frame["positions"])


def has_acted(before: Arrays, after: Arrays) -> Agents:
    """Those with an event that is their own doing, so that they did not stand still."""
    return (_slots(after) >= 0).any(axis=1) | _has_arrived(before, after)


def events_of(caption: Caption, before: Arrays, after: Arrays) -> dict[str, Agents]:
    """By the words of each event that happened, those to whom it did."""
    slots, remains = _slots(after), after["present"]
    codes = np.unique(slots[slots >= 0])
    own = [(_words(caption, code), (slots == code).any(axis=1)) for code in codes]
    events: dict[str, Agents] = collections.defaultdict(lambda: np.zeros_like(remains))
    for words, agents in (*own, *_shown(caption, before, after)):
        if agents.any():
            events[words] |= agents
    return events


def _slots(frame: Arrays) -> NDArray[np.int8]:
    """[N, E]"""
    agents = len(frame["present"])
    return frame.get("events", np.full(agents, -1, np.int8)).reshape(agents, -1)


def _words(caption: Caption, event: int) -> str:
    name = caption.event_names[event] if event < len(caption.event_names) else ""
    return name or f"event {event}"


def _shown(caption: Caption, before: Arrays, after: Arrays) -> list[tuple[str, Agents]]:
    """The events that need no word from the task."""
    was, remains = before["present"], after["present"]
    events = [("left the grid", was & ~remains)]
    if "goals" in after:
        # A task that assigns items has words of its own for reaching them.
        if not after.keys() >= {"assigned", "events"}:
            events.append(("arrived", _has_arrived(before, after)))
        keeps_goal = has_goal(after) & same_cells(before["goals"], after["goals"])
        events.append(("left its goal", on_goal(before) & keeps_goal & ~on_goal(after)))
    if "assigned" in after and len(after["items"]):
        old, new, noun = before["assigned"], after["assigned"], caption.item_noun or "item"
        dropped = was & remains & (old >= 0) & (new != old) & (after["item_kinds"][old] >= 0)
        if "item_numbers" in after:
            dropped &= before["item_numbers"][old] == after["item_numbers"][old]
        events.append((f"changed its {noun}", dropped & (new >= 0)))
        events.append((f"was taken off its {noun}", dropped & (new < 0)))
    return events


def _has_arrived(before: Arrays, after: Arrays) -> Agents:
    """A task may hand out the next goal in the very step that reaches the last."""
    if "goals" not in after:
        return np.zeros_like(after["present"])
    reached = has_goal(before) & same_cells(before["goals"], after["positions"])
    moved = ~same_cells(before["positions"], after["positions"])
    done = ~has_goal(after) | ~same_cells(before["goals"], after["goals"])
    # Without a move, an event of the task's says why the goal has changed.
    return np.asarray(reached & (moved | (done & (_slots(after) < 0).all(axis=1))))
