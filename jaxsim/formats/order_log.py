"""A file of orders with their times, for Delivery-v0."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsim.files.reading import FileError, FilePath
from jaxsim.formats.arrays import load_array
from jaxsim.formats.kiva import is_task_file, read_tasks
from jaxsim.formats.number_columns import read_columns
from jaxsim.inputs.limits import MAX_SIDE

_COLUMNS = "time", "pickup_row", "pickup_col", "dropoff_row", "dropoff_col"
_LATEST = 10**9  # any later time is a clock's: this many seconds after 1970 is the year 2001
_LATEST_START = 10_000  # a spreadsheet's number for a date is higher, and so is 080000
_ROUNDING = 1e-4  # more than a spreadsheet loses when it turns dates into steps
_TIME_ADVICE = "A time counts whole steps since the log began, so convert a date or a clock's time"


class OrderLog(NamedTuple):
    """The M orders of a file, in the file's order.

    Attributes:
        orders: int32 [M, E, 2]: the cells of each order's stops, for Delivery-v0's `orders`.
        times: int32 [M], for its `order_times`. None for an array that holds only stops.
        lines: int [M]: each order's line in the file. None for an array.
    """

    orders: NDArray[np.int32]
    times: NDArray[np.int32] | None
    lines: NDArray[np.int64] | None


def load_orders(path: FilePath, map_path: FilePath | None = None) -> OrderLog:
    """Read a log of orders.

    Args:
        path: A CSV file with the columns `time`, `pickup_row`, `pickup_col`, `dropoff_row` and
            `dropoff_col`, in any order and among any others. A time is a whole number of steps,
            and the earliest is at most 10,000. Or a `.npy` file with those columns, as an array
            [M, 5] or as named fields, or with only the stops [M, E, 2]. Or a `.task` file of the
            kiva warehouse.
        map_path: The kiva map whose endpoints a `.task` file numbers. Other files need none.

    Returns:
        The orders and their times.

    Raises:
        ValueError: The file is malformed. The message names the line and the cause.
    """
    suffix = Path(path).suffix.lower()
    if suffix == ".npy":
        return _from_array(Path(path))
    if suffix in (".xlsx", ".xls", ".ods", ".parquet"):
        raise FileError(path, None, f"a {suffix} file cannot be read: save the orders as CSV")
    if not is_task_file(path):
        return _from_table(path, *read_columns(Path(path), _COLUMNS, {"time": _TIME_ADVICE}))
    if map_path is None:
        advice = "use load_env(map, orders=tasks), or give map in [env]"
        raise FileError(path, None, f"its stops are the endpoints of a kiva map: {advice}")
    return _from_table(path, *read_tasks(path, map_path))


def _from_array(path: Path) -> OrderLog:
    array = load_array(path)
    if array.dtype.names:
        if missing := [name for name in _COLUMNS if name not in array.dtype.names]:
            raise FileError(path, None, f"the array has no field {missing[0]}")
        # A field of text or of dates cannot be stacked with the others.
        fields = [array[name] for name in _COLUMNS]
        if all(field.dtype.kind in "iuf" and field.shape == array.shape for field in fields):
            array = np.stack(fields, axis=-1)
    if array.dtype.kind in "iuf" and array.shape[1:] == (len(_COLUMNS),):
        return _from_table(path, array.astype(float), None)
    if array.dtype.kind in "iuf" and array.shape[2:] == (2,):
        if len(wrong := np.argwhere(~_is_whole(array.astype(float), -1, MAX_SIDE - 1))):
            order, stop, _ = wrong[0]
            cell = tuple(array[order, stop].tolist())
            raise FileError(path, None, f"stop {stop} of order {order}, {cell}, is no cell")
        return OrderLog(array.astype(np.int32), None, None)
    wanted = f"numbers [M, 5] ({', '.join(_COLUMNS)}) or stops [M, E, 2]"
    raise FileError(path, None, f"expected {wanted}, got {array.dtype} {list(array.shape)}")


def _from_table(
    path: FilePath, table: NDArray[np.float64], lines: NDArray[np.int64] | None
) -> OrderLog:
    """`table` is [M, 5], in the order of `_COLUMNS`."""
    if not len(table):
        raise FileError(path, None, "the file lists no orders")

    def error(order: int, cause: str) -> FileError:
        if lines is None:
            return FileError(path, None, f"in order {order}, {cause}")
        return FileError(path, lines[order], cause)

    table = np.where(np.isclose(table, table.round(), 0, _ROUNDING), table.round(), table)
    highest = np.array([_LATEST, *[MAX_SIDE - 1] * 4])
    if len(wrong := np.argwhere(~_is_whole(table, 0, highest))):
        order, column = wrong[0]
        cause = f"{_COLUMNS[column]} must be a whole number from 0 to {highest[column]:,}"
        cause += f", got {table[order, column]:.15g}" + f". {_TIME_ADVICE}" * int(column == 0)
        raise error(order, cause)
    whole = table.astype(np.int32)
    if (start := whole[:, 0].min()) > _LATEST_START:
        cause = f"the earliest time is {start}, and a log must begin by step {_LATEST_START:,}"
        raise error(int(whole[:, 0].argmin()), f"{cause}. {_TIME_ADVICE}")
    return OrderLog(whole[:, 1:].reshape(-1, 2, 2), whole[:, 0], lines)


def _is_whole(
    numbers: NDArray[np.float64], low: int, high: int | NDArray[np.int64]
) -> NDArray[np.bool_]:
    is_whole: NDArray[np.bool_] = numbers == numbers.round()
    return is_whole & (low <= numbers) & (numbers <= high)
