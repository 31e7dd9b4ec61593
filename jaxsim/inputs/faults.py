"""An exception in a user's code, told in one line that points into that code."""

import sysconfig
import traceback
from pathlib import Path

_LIBRARIES = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]
_LIBRARIES.append(Path(__file__).parents[1])  # jaxsim, which may be installed as a link


def place_and_cause(error: BaseException) -> str:
    """The place is the last that lies outside the libraries. If none does, it is the very last."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not is_of_library(frame.filename)]
    frame, cause = (own or frames)[-1], " ".join(str(error).split())
    place = f'"{frame.filename}", line {frame.lineno}, in {frame.name}'
    return f"{place}: {type(error).__name__}" + (cause and f": {cause}")


def is_of_library(filename: str) -> bool:
    """Cython's files and Python's frozen modules have no full path."""
    is_inside = any(map(Path(filename).is_relative_to, _LIBRARIES))
    return is_inside or filename.endswith((".pyx", ".pxd")) or filename.startswith("<frozen")
