"""A world as lines of text."""

import numpy as np

from jaxsim.render.frames import has_goal, is_blocked, one_frame, top_planes
from jaxsim.render.image import topmost
from jaxsim.scene import Scene

_ITEMS = np.frombuffer(b"*=%^", np.uint8)
_PLANES = np.frombuffer(b"~:;,&$", np.uint8)
_ARROWS = np.frombuffer(b" ^v<>", np.uint8)  # by heading


def to_text(scene: Scene) -> str:
    """Draw one world as text. This runs on the host, so it cannot be traced.

    Args:
        scene: One world's scene, from `env.scene(state)`.

    Returns:
        A line for each row of the map. A cell takes two ASCII characters: what is there, and then a
        mark, a one-digit label or a heading.
    """
    frame = one_frame(scene)
    positions, present, (height, width) = frame["positions"], frame["present"], frame["walls"].shape
    things = np.where(frame["walls"].ravel(), np.uint8(ord("#")), np.uint8(ord(".")))
    tops = top_planes(frame).ravel().astype(int)
    things = np.where(tops, _PLANES[(tops - 1) % len(_PLANES)], things)
    marks = np.full_like(things, ord(" "))
    letters = frame.get("teams", np.arange(len(positions))) % 26

    def digits(name: str, who: np.ndarray) -> np.ndarray:
        labels = frame[name][who] if name in frame else np.full(len(who), -1)
        return np.where(np.isin(labels, range(10)), ord("0") + labels, ord(" "))

    if "goals" in frame:
        cells, who, _ = topmost(frame["goals"], has_goal(frame), width)
        things[cells] = ord("a") + letters[who]
    if "items" in frame:
        cells, who, counts = topmost(frame["items"], frame["item_kinds"] >= 0, width)
        things[cells] = _ITEMS[frame["item_kinds"][who] % len(_ITEMS)]
        marks[cells] = np.where(counts > 1, ord("+"), digits("item_labels", who))
    cells, who, counts = topmost(positions, present, width)
    things[cells] = ord("A") + letters[who]
    own = digits("labels", who)
    if "headings" in frame:
        own = np.where(own == ord(" "), _ARROWS[frame["headings"][who]], own)
    marks[cells] = np.where(counts > 1, ord("+"), own)
    marks[topmost(positions, present & is_blocked(frame["outcome"]), width)[0]] = ord("!")

    lines = np.stack([things, marks], axis=1).reshape(height, -1)
    return "\n".join(line.tobytes().decode().rstrip() for line in lines)
