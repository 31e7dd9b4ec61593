"""A run's `config.json`. Reading it needs none of the libraries that training does."""

import contextlib
import json
import os
from pathlib import Path
from typing import Any

from jaxsim.files.reading import FileError, read_text
from jaxsim.files.writing import write_atomically

Tables = dict[str, dict[str, Any]]

_CONFIG = "config.json"


def write_config(run: Path, tables: Tables) -> None:
    with write_atomically(run / _CONFIG) as file:
        file.write(json.dumps(tables, indent=2).encode() + b"\n")


def stored_config(run: Path) -> Tables | None:
    """None if the folder has none."""
    if not os.path.exists(path := run / _CONFIG):
        return None
    with contextlib.suppress(json.JSONDecodeError):
        match json.loads(read_text(path)):
            case {"env": dict(env), "train": dict(train)}:
                return {"env": env, "train": train}
    raise FileError(path, None, "this is not the config of a run; choose a new folder")
