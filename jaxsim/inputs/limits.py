"""The largest worlds that jaxsim accepts, checked before anything is allocated."""

from typing import Any

from jaxsim.inputs.values import OptionError, as_array, as_count

MAX_SIDE = 8192
MAX_AGENTS = 2**22
MAX_VIEW_RADIUS = 1024


def as_size(value: Any, name: str = "size") -> tuple[int, int]:
    """(height, width), from that pair or from the side of a square."""
    sides = as_array(name, value)
    if sides.shape not in ((), (1,), (2,)):
        raise OptionError(f"{name} must be one number or (height, width), got {value!r:.60}", name)
    height, width = (as_count(name, sides.flat[axis], 1, MAX_SIDE) for axis in (0, -1))
    return height, width
