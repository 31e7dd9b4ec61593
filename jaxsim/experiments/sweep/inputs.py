"""What each row of a sweep is made from, and so which saved rows still hold."""

import contextlib
import functools
import hashlib
from collections.abc import Mapping
from pathlib import Path

from jaxsim.experiments.sweep.instances import Label, SweepInstance
from jaxsim.inputs.fingerprints import fingerprint

FAILURES = "error", "crashed"
_SAME_MOMENT = 2  # seconds, between the files of one copy or checkout


class Inputs:
    """`players` has the fingerprint of each one, with its task."""

    def __init__(self, folder: Path, players: Mapping[Label, str]) -> None:
        self._folder, self._players = folder, players

    def of(self, instance: SweepInstance) -> str:
        files = (_content(*stamp) for stamp in self._stamps(instance))
        return fingerprint(self._players[Label(instance.policy, instance.settings)], *files)

    def still_hold(self, instance: SweepInstance, row: Mapping[str, str], saved: float) -> bool:
        """An old row has no `inputs`. It holds unless a file is newer than its CSV, `saved`."""
        if row["status"] in FAILURES or row["reason"].startswith("crash"):
            return False
        if row["inputs"]:
            return row["inputs"] == self.of(instance)
        return all(time < saved + _SAME_MOMENT for _, time, _ in self._stamps(instance))

    def _stamps(self, instance: SweepInstance) -> list[tuple[Path, float, int]]:
        stamps = []
        for path in (self._folder / name for name in (instance.map, instance.scen) if name):
            with contextlib.suppress(OSError):  # its row will say so
                stamps.append((path, (status := path.stat()).st_mtime, status.st_ctime_ns))
        return stamps


@functools.lru_cache(maxsize=4096)
def _content(path: Path, *stamp: object) -> bytes:
    """The same for any line ends."""
    with contextlib.suppress(OSError):
        return hashlib.sha256(b"\n".join(path.read_bytes().splitlines())).digest()
    return b""
