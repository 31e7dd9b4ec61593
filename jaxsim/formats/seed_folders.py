"""A folder that holds a run for each of several seeds."""

import os
import re
from pathlib import Path

from jaxsim.files.reading import FileError

_RUN = r"seed-[0-9]+"


def seed_folder(out: Path, seed: int) -> Path:
    return out / f"seed-{seed}"


def seed_folders(out: Path) -> list[Path]:
    """By rising seed. Empty if `out` is any other path."""
    if not os.path.isdir(out):  # it may be any text, even one that is too long for a path
        return []
    found = [path for path in out.glob("seed-*/") if re.fullmatch(_RUN, path.name)]
    return sorted(found, key=lambda path: int(path.name.removeprefix("seed-")))


def require_only_seeds(out: Path) -> None:
    names = [path.name for path in out.glob("[!.]*")]
    if not all(re.fullmatch(rf"{_RUN}|curve\.png", name) for name in names):
        cause = "this folder holds other files than the runs of several seeds"
        raise FileError(out, None, f"{cause}; choose a new one")
