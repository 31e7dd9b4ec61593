"""The POGEMA benchmark's `maps.yaml`: a mapping from each map's name to its rows."""

from typing import NamedTuple

import numpy as np
import yaml
from numpy.typing import NDArray

from jaxsim.files.reading import FileError, FilePath, read_text
from jaxsim.inputs.limits import MAX_SIDE
from jaxsim.runtime.memory import require_memory

_CHARACTERS = "#.@$!"


class PogemaMap(NamedTuple):
    """Each array is bool [H, W]."""

    walls: NDArray[np.bool_]
    start_cells: NDArray[np.bool_]
    goal_cells: NDArray[np.bool_]

    @property
    def is_marked(self) -> bool:
        """Whether some free cell may not be a start, or may not be a goal."""
        return not (self.walls | (self.start_cells & self.goal_cells)).all()


def load_maps(path: FilePath) -> dict[str, PogemaMap]:
    """The maps by name, in the order of the file."""
    try:
        texts = yaml.safe_load(read_text(path))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark and error.problem_mark.line + 1
        raise FileError(path, line, f"this is not valid YAML: {error.problem}") from None
    except yaml.YAMLError as error:
        raise FileError(path, None, f"this is not YAML: {str(error).splitlines()[0]}") from None
    except RecursionError:
        raise FileError(path, None, "it is nested too deeply to be a file of maps") from None
    if not isinstance(texts, dict) or not texts:
        raise FileError(path, None, "expected the names of maps, each followed by its rows")
    # YAML's aliases let a small file repeat a large map.
    cells = sum(len(text) for text in texts.values() if isinstance(text, str))
    require_memory(f"the maps of {path}", cells * len(PogemaMap._fields))
    return {str(name): _parse(path, str(name), text) for name, text in texts.items()}


def _parse(path: FilePath, name: str, text: object) -> PogemaMap:
    def fault(cause: str) -> FileError:
        return FileError(path, None, f"the map {name!r:.60} {cause}")

    if not isinstance(text, str) or not (rows := text.split()):
        raise fault('has no rows; they follow "|-", one on each line')
    if max(len(rows), len(rows[0])) > MAX_SIDE:
        raise fault(f"has a side of more than {MAX_SIDE:,} cells")
    for number, row in enumerate(rows):
        if strangers := set(row) - set(_CHARACTERS):
            raise fault(f"has {min(strangers)!r} in row {number}, and not one of {_CHARACTERS}")
        if len(row) != len(rows[0]):
            raise fault(f"has {len(row)} cells in row {number}, but {len(rows[0])} in row 0")
    cells = np.array(rows).view("U1").reshape(len(rows), -1)
    return PogemaMap(cells == "#", np.isin(cells, [".", "@"]), np.isin(cells, [".", "$"]))
