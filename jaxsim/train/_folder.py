"""The folder of one run, which no other run may write to."""

import contextlib
import fcntl
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jaxsim.formats._atomic import write_atomically
from jaxsim.formats._text import FileError, read_text

Tables = dict[str, dict[str, Any]]

_CONFIG = "config.json"
_DRAFTS = "." + "[0-9a-f]" * 16 + ".part"  # what a kill leaves of `write_atomically`


@contextlib.contextmanager
def claim_folder(out: Path, config: Tables) -> Iterator[None]:
    """Hold `out`, which must be new, empty, or the folder of a run with this `config`."""
    with contextlib.ExitStack() as stack:
        try:
            out.mkdir(parents=True, exist_ok=True)
            handle = os.open(out, os.O_RDONLY)
            stack.callback(os.close, handle)
            # The system releases this lock however the process ends.
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise FileError(out, None, "another process is training in this folder") from None
        except OSError as error:
            raise FileError(out, None, f"cannot be a run's folder: {error.strerror}") from error

        drafts = set(out.glob(_DRAFTS))
        if (out / _CONFIG).exists():
            require_same_run(out, _read_config(out / _CONFIG), config)
        elif set(out.iterdir()) - drafts:
            raise FileError(out, None, "this folder holds other files; choose a new one")
        else:
            with write_atomically(out / _CONFIG) as file:
                file.write(json.dumps(config, indent=2).encode() + b"\n")
        for draft in drafts:
            draft.unlink()
        yield


def require_same_run(path: Path, theirs: Tables, ours: Tables) -> None:
    for table, options in ours.items():
        for name in options | theirs[table]:
            there, here = theirs[table].get(name), options.get(name)
            if there != here:
                cause = f"it holds another run, whose {name} is {there!r:.80} and not {here!r:.80}"
                raise FileError(path, None, f"{cause}; choose a new folder")


def _read_config(path: Path) -> Tables:
    with contextlib.suppress(json.JSONDecodeError):
        match json.loads(read_text(path)):
            case {"env": dict(env), "train": dict(train)}:
                return {"env": env, "train": train}
    raise FileError(path, None, "this is not the config of a run; choose a new folder")
