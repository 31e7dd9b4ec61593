"""An exception in a user's code, told in one line that points into that code."""

import sysconfig
import traceback
from pathlib import Path

_LIBRARIES = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]
_LIBRARIES.append(Path(__file__).parents[1])  # jaxsim, which may be installed as a link


def place_and_cause(error: BaseException) -> str:
    """The place is the last that lies outside the libraries. If none does, it is the very last."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [f for f in frames if not any(map(Path(f.filename).is_relative_to, _LIBRARIES))]
    frame, cause = (own or frames)[-1], " ".join(str(error).split())
    place = f'"{frame.filename}", line {frame.lineno}, in {frame.name}'
    return f"{place}: {type(error).__name__}" + (cause and f": {cause}")
