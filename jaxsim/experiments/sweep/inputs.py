"""What each row of a sweep is made from, and so which saved rows still hold."""

from collections.abc import Callable, Mapping
from pathlib import Path

from jaxsim.experiments.sweep.instances import Label, SweepInstance
from jaxsim.inputs.fingerprints import Content, text_content

FAILURES = "error", "crashed"
_SAME_MOMENT = 2  # seconds, between the files of one copy or checkout


class Inputs:
    """`players` has the content of each one, with its task."""

    def __init__(self, folder: Path, players: Mapping[Label, Content]) -> None:
        self._folder, self._players = folder, players

    def watch(self, instance: SweepInstance) -> Callable[[], str]:
        """Once the instance is played, the result gives its row's `inputs`."""
        return self._player(instance).watch(*map(text_content, self._files(instance)))

    def still_hold(self, instance: SweepInstance, row: Mapping[str, str], saved: float) -> bool:
        """An old row has no `inputs`. It holds unless a file is newer than its CSV, `saved`."""
        if row["status"] in FAILURES or row["reason"].startswith("crash"):
            return False
        files = self._files(instance)
        if row["inputs"]:
            return self._player(instance).matches(row["inputs"], *map(text_content, files))
        return all(path.stat().st_mtime < saved + _SAME_MOMENT for path in files if path.exists())

    def _player(self, instance: SweepInstance) -> Content:
        return self._players[Label(instance.policy, instance.settings)]

    def _files(self, instance: SweepInstance) -> list[Path]:
        return [self._folder / name for name in (instance.map, instance.scen) if name]
