"""Care for the files that a command is given."""

import os
from pathlib import Path

from jaxsim.formats._text import FileError


def require_not_input(output: Path, *inputs: Path | None) -> None:
    """Refuse an `output` that is one of the `inputs`, by any name or link."""
    for source in filter(None, inputs):
        if os.path.exists(output) and os.path.exists(source) and output.samefile(source):
            raise FileError(output, None, f"writing it would overwrite the input {source}")


def require_csv(out: Path) -> None:
    if out.suffix.lower() != ".csv":
        raise ValueError(f"--out must name a .csv file, got {out}")
