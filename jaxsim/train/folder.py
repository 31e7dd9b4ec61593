"""The folder of one run, which no other run may write to."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from jaxsim.files.reading import FileError
from jaxsim.formats.checkpoint import checkpoints_in
from jaxsim.train.config import RunConfig
from jaxsim.train.stored import Tables, stored_config, write_config

_DRAFTS = "." + "[0-9a-f]" * 16 + ".part"  # what a kill leaves of `write_atomically`


@contextlib.contextmanager
def claim_folder(out: Path, config: RunConfig) -> Iterator[Tables]:
    """Hold `out`, which must be new, empty, or a run's folder. Gives the config that it has.

    Once a run has a checkpoint, the caller compares `config` with that, since it is migrated.
    """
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
        if (stored := stored_config(out)) is not None:
            if not checkpoints_in(out):
                config.require_same(out, stored)
        elif set(out.iterdir()) - drafts:
            raise FileError(out, None, "this folder holds other files; choose a new one")
        else:
            stored = config.tables
            write_config(out, stored)
        for draft in drafts:
            draft.unlink()
        yield stored
