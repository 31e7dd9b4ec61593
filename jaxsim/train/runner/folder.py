"""A run's folder: its `config.json`, and the lock that keeps other runs out.

Curves read the config too, so this imports none of the libraries of the `train` extra.
"""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jaxsim.files.reading import FileError, read_text
from jaxsim.files.writing import locked, write_atomically

Tables = dict[str, dict[str, Any]]
_CONFIG, _LOCK = "config.json", ".run.lock"
_DRAFTS = "." + "[0-9a-f]" * 16 + ".part"  # what a kill leaves of `write_atomically`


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


@contextlib.contextmanager
def claim_folder(out: Path, tables: Tables) -> Iterator[Tables]:
    """Hold `out`, which must be new, empty, or a run's folder. Gives its stored config.

    A new run's config is `tables`.
    """
    in_use = FileError(out, None, "another process is training in this folder")
    with contextlib.ExitStack() as stack:
        try:
            out.mkdir(parents=True, exist_ok=True)
            stack.enter_context(locked(out / _LOCK, in_use))
        except OSError as error:
            raise FileError(out, None, f"cannot be a run's folder: {error.strerror}") from error

        drafts = set(out.glob(_DRAFTS))
        if (stored := stored_config(out)) is None:
            if set(out.iterdir()) - drafts - {out / _LOCK}:
                raise FileError(out, None, "this folder holds other files; choose a new one")
            write_config(out, stored := tables)
        for draft in drafts:
            draft.unlink()
        yield stored
