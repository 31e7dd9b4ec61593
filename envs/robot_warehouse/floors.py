"""The floors of the robot warehouse, on the host."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_BLOCK_WIDTH = 3  # a highway, and two columns of shelves


class Floor(NamedTuple):
    """What is the same in every episode."""

    storage: NDArray[np.bool_]  # [H, W]: the cells that start with a shelf. The rest is highway.
    goals: NDArray[np.int32]  # [G, 2], in row-major order

    @property
    def homes(self) -> NDArray[np.int32]:
        """[S, 2]: where each shelf starts."""
        return np.argwhere(self.storage).astype(np.int32)

    @property
    def goal_plane(self) -> NDArray[np.bool_]:
        plane = np.zeros_like(self.storage)
        plane[tuple(self.goals.T)] = True
        return plane


def standard_size(shelf_rows: int, shelf_columns: int, column_height: int) -> tuple[int, int]:
    if shelf_columns % 2 == 0:
        raise ValueError(f"shelf_columns must be odd, to have a middle one, got {shelf_columns}")
    return (column_height + 1) * shelf_rows + 2, _BLOCK_WIDTH * shelf_columns + 1


@functools.lru_cache(maxsize=8)
def standard(size: tuple[int, int], column_height: int) -> Floor:
    """Blocks of shelves between highways. The block above the two goals is left out."""
    (height, width), (rows, cols) = size, np.indices(size, sparse=True)
    middle = width // 2 - 1, width // 2
    highways = (cols % _BLOCK_WIDTH == 0) | (rows % (column_height + 1) == 0) | (rows == height - 1)
    highways |= (rows >= height - column_height - 2) & np.isin(cols, middle)
    return Floor(~highways, np.array([(height - 1, col) for col in middle], np.int32))


def tidied(floor: Any) -> str:
    """A typed floor, or a list of its rows, in lower case and with no blanks."""
    rows = floor.splitlines() if isinstance(floor, str) else floor
    if not isinstance(rows, list | tuple) or not all(isinstance(row, str) for row in rows):
        raise ValueError(f'floor must be rows of "x", "." and "g", got {floor!r:.60}')
    rows = [row for row in ("".join(row.lower().split()) for row in rows) if row]
    for number, row in enumerate(rows):
        if strangers := set(row) - set("x.g"):
            known = '"x" (shelf), "." (highway) and "g" (goal)'
            raise ValueError(f"row {number} of floor has {min(strangers)!r}, and not only {known}")
        if len(row) != len(rows[0]):
            raise ValueError(
                f"row {number} of floor has {len(row)} cells but row 0 has {len(rows[0])}"
            )
    if not any("g" in row for row in rows):
        raise ValueError('floor needs at least one goal, "g"')
    return "\n".join(rows)


@functools.lru_cache(maxsize=8)
def typed(floor: str) -> Floor:
    """From what `tidied` gives."""
    cells = np.frombuffer(f"{floor}\n".encode(), "S1").reshape(floor.count("\n") + 1, -1)[:, :-1]
    return Floor(cells == b"x", np.argwhere(cells == b"g").astype(np.int32))
