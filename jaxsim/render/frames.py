"""Scenes as checked NumPy arrays, in the dtypes of a recording."""

from collections.abc import Iterable, Iterator
from typing import Any, cast

import msgspec
import numpy as np
from numpy.typing import NDArray

from jaxsim.formats.recording import ARRAYS, Arrays, Caption, require_room, require_shapes
from jaxsim.grid import Outcome
from jaxsim.grid.actions import RIGHT, UP
from jaxsim.inputs.limits import MAX_VIEW_RADIUS
from jaxsim.inputs.values import as_array, as_count, as_integers, require_integers
from jaxsim.scene import Scene

_MAX_KIND = np.iinfo(np.int8).max


def is_blocked(outcome: NDArray[np.int8]) -> NDArray[np.bool_]:
    return outcome >= Outcome.BOUNDARY


def flat_cells(cells: NDArray[np.int16], width: int) -> NDArray[np.int32]:
    """[N], from [N, 2]."""
    return cells[:, 0].astype(np.int32) * width + cells[:, 1]


def has_goal(frame: Arrays) -> NDArray[np.bool_]:
    """[N]: the agents whose `goals` mean something, if the frame has any."""
    return frame["present"] & ~frame["idle"] if "idle" in frame else frame["present"]


def frame_of(arrays: Arrays, step: int) -> Arrays:
    """The arrays at one step, with no leading axis."""
    return {name: array[step if len(array) > 1 else 0] for name, array in arrays.items()}


def each_frame(arrays: Arrays) -> Iterator[Arrays]:
    return (frame_of(arrays, step) for step in range(len(arrays["positions"])))


def is_repeat(arrays: Arrays, step: int) -> bool:
    """Whether a frame shows again the one before, since its world was done."""
    time = arrays.get("time", ())
    return len(time) > 1 and bool(time[step] == time[step - 1])


def one_frame(scene: Scene) -> Arrays:
    return frame_of(cropped(*arrays_of(scene, stacked=False)), 0)


def require_scene(scene: object) -> None:
    if not isinstance(scene, Scene):
        raise ValueError(f"expected a Scene, as env.scene(state) gives, got {type(scene).__name__}")


def arrays_of(scene: Scene, stacked: bool) -> tuple[Arrays, NDArray[np.int32]]:
    """The arrays of a scene, or of one that leads with the steps, and its size [2]."""
    require_scene(scene)
    given = {name: getattr(scene, name) for name in ARRAYS}
    arrays = {name: as_array(name, value) for name, value in given.items() if value is not None}
    if not stacked:
        if np.ndim(scene.walls) == 3:
            pick = "jax.tree.map(lambda x: x[0], scene)"
            raise ValueError(f"expected the scene of one world: pick it with {pick}")
        arrays = {name: array[None] for name, array in arrays.items()}
    elif "time" in arrays:
        arrays["time"] = np.atleast_1d(arrays["time"])
    if "items" in arrays and "item_kinds" not in arrays:
        arrays["item_kinds"] = np.zeros(arrays["items"].shape[:2], np.int8)
    try:
        return checked(arrays), as_integers("size", scene.size).reshape(-1, 2).max(axis=0)
    except ValueError as error:
        raise ValueError(f"cannot draw the scene: {error}") from None


def caption_of(scene: Scene, title: str) -> Caption:
    return Caption(
        title=as_text(title),
        view_radius=as_count("view_radius", scene.view_radius, 0, MAX_VIEW_RADIUS),
        team_names=_names("team_names", scene.team_names),
        item_names=_names("item_names", scene.item_names),
        event_names=_names("event_names", scene.event_names),
        label_name=as_text(scene.label_name),
        item_label_name=as_text(scene.item_label_name),
        moves=scene._moves,
        collisions=scene._collisions,
        plane_names=_names("plane_names", scene.plane_names),
        window=scene._window,
        count_names=_names("count_names", scene.count_names),
        item_noun=as_text(scene.item_noun),
    )


def scene_of(caption: Caption, frame: Arrays) -> Scene:
    fields: dict[str, Any] = msgspec.structs.asdict(caption) | frame
    del fields["title"]
    fields |= {f"_{name}": fields.pop(name) for name in ("moves", "collisions", "window")}
    return Scene(**fields, size=cast("Any", np.array(frame["walls"].shape, np.int32)))


def _names(field: str, names: Iterable[object]) -> tuple[str, ...]:
    if isinstance(names, str):
        raise ValueError(f"{field} must be a tuple of names, such as ({names!r:.40},)")
    return tuple(map(as_text, names))


def as_text(name: object) -> str:
    """A file's name can hold bytes that are no characters, and those cannot be written."""
    return str(name).encode(errors="replace").decode()


def cropped(arrays: Arrays, size: NDArray[np.int32]) -> Arrays:
    """Without the padding of the map."""
    if tuple(size) == arrays["walls"].shape[1:]:
        return arrays
    planes = arrays.keys() & {"walls", "planes"}
    return checked(arrays | {name: arrays[name][..., : size[0], : size[1]] for name in planes})


def checked(arrays: Arrays) -> Arrays:
    """Copies of `arrays` in which every value can be drawn. What is hidden is put in range."""
    require_shapes({name: array.shape for name, array in arrays.items()})
    if "planes" in arrays:
        _require_counts(arrays["planes"])
    corner = np.array(arrays["walls"].shape[1:]) - 1
    present = arrays["present"].astype(bool)
    kinds = arrays.get("item_kinds", np.zeros(0))
    idle = arrays["idle"].astype(bool) if "idle" in arrays else np.False_
    ranges = {
        "positions": (0, corner, present),
        "goals": (0, corner, present & ~idle),
        "items": (0, corner, kinds >= 0),
        "outcome": (0, len(Outcome) - 1, present),
        "teams": (0, _MAX_KIND, present),
        "item_kinds": (-1, _MAX_KIND, kinds >= 0),
        "events": (-1, _MAX_KIND, True),
        "headings": (UP, RIGHT, present),
        "assigned": (-1, kinds.shape[-1] - 1, present),
        "item_numbers": (0, np.iinfo(np.int32).max, kinds >= 0),
    }
    return {
        name: _in_range(name, array, *ranges[name])
        if name in ranges
        else array.astype(ARRAYS[name][0])
        for name, array in arrays.items()
    }


def _require_counts(planes: NDArray[Any]) -> None:
    if planes.dtype not in (bool, np.uint8):
        require_integers("planes", planes)
        if not 0 <= (low := planes.min(initial=0)) <= (high := planes.max(initial=0)) <= 255:
            raise ValueError(f"planes must be from 0 to 255, got {low if low < 0 else high}")


def top_planes(frame: Arrays) -> NDArray[np.uint8]:
    """[H, W]: one more than the index of each cell's last plane that is not 0, or else 0."""
    tops = np.zeros(frame["walls"].shape, np.uint8)
    for number, plane in enumerate(frame.get("planes", ()), start=1):
        tops[plane > 0] = number
    return tops


def _in_range(name: str, array: NDArray[Any], low: int, high: Any, shown: Any) -> NDArray[Any]:
    require_integers(name, array)
    dtype, are_cells = np.dtype(ARRAYS[name][0]), ARRAYS[name][1][-1] == 2
    highest = (
        [array[..., axis].max(initial=0) for axis in (0, 1)] if are_cells else array.max(initial=0)
    )
    if array.min(initial=0) >= low and np.all(highest <= np.asarray(high)):
        return array.astype(dtype)
    wrong = (array < low) | (array > high)
    wrong = (wrong.any(axis=-1) if are_cells else wrong) & shown
    if wrong.any():
        step, index, *slot = np.unravel_index(wrong.argmax(), wrong.shape)
        value = array[(min(step, len(array) - 1), index, *slot)]
        where = f"at step {step}, " * (len(wrong) > 1) + f"{name}[{index}]"
        if are_cells:
            sides = f"{high[0] + 1} high and {high[1] + 1} wide"
            raise ValueError(f"{where} is {tuple(value.tolist())}, off the map, which is {sides}")
        raise ValueError(f"{where} is {value}, and must be from {low} to {high}")
    return np.asarray(np.clip(array, np.asarray(low), np.asarray(high)), dtype)


def without_repeats(arrays: Arrays) -> Arrays:
    """One frame of each array that never changes."""
    return {
        name: array[:1].copy() if name != "positions" and (array == array[:1]).all() else array
        for name, array in arrays.items()
    }


def without_empty_slots(events: NDArray[np.int8]) -> NDArray[np.int8]:
    """[T, N, E] with only the first of the E, and those others that ever hold an event."""
    slots = range(1, events.shape[2])
    return events.take([0, *(slot for slot in slots if events[..., slot].max() >= 0)], axis=2)


class Reel:
    """Scenes gathered one by one. An array is kept again only once it has changed."""

    def __init__(self) -> None:
        self._caption: Caption | None = None
        self._frames: dict[str, list[NDArray[Any]]] = {}
        self._size = np.zeros(2, np.int32)

    def add(self, scene: Scene) -> None:
        arrays, size = arrays_of(scene, stacked=False)
        self._size = np.maximum(self._size, size)
        if self._caption is None:
            self._caption = caption_of(scene, title="")
            self._frames = {name: [array] for name, array in arrays.items()}
            return
        step = len(self._frames["positions"])
        for name in ARRAYS:
            old, new = self._frames.get(name, [None])[0], arrays.get(name)
            if getattr(old, "shape", None) != getattr(new, "shape", None):
                raise ValueError(f"{name} has another shape in scene {step} than in scene 0")
        for name, array in arrays.items():
            kept = self._frames[name]
            if len(kept) > 1 or name == "positions" or not np.array_equal(kept[0], array):
                kept += [kept[0]] * (step - len(kept)) + [array]
        require_room(sum(len(kept) * kept[0].nbytes for kept in self._frames.values()))

    def finish(self, title: str) -> tuple[Caption, Arrays]:
        if self._caption is None:
            raise ValueError("a recording needs at least one scene")
        joined = {name: np.concatenate(kept) for name, kept in self._frames.items()}
        caption = msgspec.structs.replace(self._caption, title=as_text(title))
        return caption, cropped(joined, self._size)
