"""A user's orders and stations, checked on the host."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import ndimage

_MOST_EXACT = 2**24  # of float32's whole numbers
_LONGEST_PAUSE = 10**7  # steps; a longer one comes from a date or a timestamp, and plays for hours


class _BadOrder(ValueError):
    def __init__(self, message: str, order: int = 0) -> None:
        super().__init__(message)
        self.order = order


@contextlib.contextmanager
def pointing_into(path: Any, lines: np.ndarray | None) -> Iterator[None]:
    """Name the file that the orders are from, if any, and which of its `lines` [M] is at fault."""
    try:
        yield
    except _BadOrder as error:
        if path is None:
            raise
        place = path if lines is None else f"{path}, line {lines[error.order]}"
        raise ValueError(f"{place}: {error}") from None


def as_times(order_times: Any) -> np.ndarray:
    """int32 [M]."""
    times = np.asarray(order_times)
    highest = _MOST_EXACT - 1 if times.dtype == np.float32 else 2**31 - 2
    if len(
        wrong := np.flatnonzero(~((times >= 0) & (times <= highest) & (times == times.round())))
    ):
        wanted = f"whole numbers of steps from 0 to {highest:,}"
        raise ValueError(
            f"order_times must be {wanted}, but order {wrong[0]} has {times[wrong[0]]}"
        )
    steps = times.astype(np.int32)
    by_time = np.argsort(steps, kind="stable")
    if len(late := by_time[np.diff(steps[by_time], prepend=0) > _LONGEST_PAUSE]):
        cause = f"has the time {steps[late[0]]}, after over {_LONGEST_PAUSE:,} steps with no order"
        advice = "A time counts the steps since the log began, so convert a date or a timestamp"
        raise _BadOrder(f"order {late[0]} {cause}. {advice}", late[0])
    return steps


def as_listed(orders: Any) -> np.ndarray:
    """int32 [M, E, 2], padded with -1, from lists of cells of any lengths or from such an array."""
    listed = _padded(orders) if isinstance(orders, list | tuple) else np.asarray(orders)
    if listed.shape[2:] != (2,) or not listed.size or listed.dtype.kind not in "iuf":
        raise ValueError("orders must be a list of orders, each a list of cells (row, col)")
    _require_none(listed, (listed != listed.round()).any(axis=2), "no pair of whole numbers")
    is_padding = np.logical_and.accumulate((listed == -1).all(axis=2)[:, ::-1], axis=1)[:, ::-1]
    is_padding[:, 0] = False
    _require_none(listed, (listed < 0).any(axis=2) & ~is_padding, "off the map")
    return listed.clip(max=2**30).astype(np.int32)


def _padded(orders: Any) -> np.ndarray:
    stops = [_stops(number, order) for number, order in enumerate(orders)]
    kind = float if any(each.dtype.kind == "f" for each in stops) else int
    listed = np.full((len(stops), max(map(len, stops), default=0), 2), -1, kind)
    for row, own in zip(listed, stops, strict=True):
        row[: len(own)] = own
    return listed


def _stops(number: int, order: Any) -> np.ndarray:
    if isinstance(order, str | os.PathLike):
        cause = f"order {number} must be a list of cells, and orders may name only one file"
        raise ValueError(f"{cause}: in an evaluation, give each file its own case")
    with contextlib.suppress(ValueError):
        stops = np.asarray(order)
        if stops.shape[1:] == (2,) and stops.size and stops.dtype.kind in "iuf":
            return stops
    raise ValueError(f"order {number} must be a list of cells (row, col), got {order!r:.60}")


def floor_of(walls: np.ndarray, listed: np.ndarray | None, **stations: Any) -> np.ndarray:
    """bool [H, W]: the one region in which orders lie. With no cells given, it is the largest."""
    regions, _ = ndimage.label(~walls)
    used = []
    if listed is not None:
        is_stop = listed[..., 0] >= 0
        off_map = f"off the map, whose cells are (0, 0) to {len(walls) - 1, walls.shape[1] - 1}"
        _require_none(listed, (listed >= walls.shape).any(axis=2), off_map)
        labels = regions[listed[..., 0], listed[..., 1]]
        _require_none(listed, is_stop & (labels == 0), "on a wall")
        used = [np.bincount(labels[is_stop]).argmax()]
        inside = tuple(listed[is_stop & (labels == used[0])][0].tolist())
        _require_none(listed, is_stop & (labels != used[0]), f"out of reach of the stop {inside}")
    for name, cells in stations.items():
        if cells is not None:
            if not len(own := np.unique(regions[np.asarray(cells) & ~walls])):
                raise ValueError(f"all {name} are walls")
            if len(used := np.union1d(used, own).tolist()) > 1:
                raise ValueError(f"some {name} cannot be reached from the other cells of orders")
    floor: np.ndarray = regions == (used[0] if used else np.bincount(regions[~walls]).argmax())
    return floor


def _require_none(listed: np.ndarray, wrong: Any, cause: str) -> None:
    """`wrong` is bool [M, E]."""
    if wrong.any():
        order, stop = np.argwhere(wrong)[0]
        cell = tuple(listed[order, stop].tolist())
        raise _BadOrder(f"stop {stop} of order {order}, {cell}, is {cause}", order)
