"""A planner that is another program, which reads MovingAI files and writes a plan."""

import dataclasses
import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

from jaxsim.files.reading import FileError
from jaxsim.formats.movingai import _save_scenario
from jaxsim.formats.plan import NoPlanError, load_plan
from jaxsim.inputs.fingerprints import file_content
from jaxsim.inputs.values import unknown
from jaxsim.policies.child_processes import run_child, unwinding_on_termination
from jaxsim.policies.user_planner import CRASH, ILLEGAL, NO_PLAN, TIME_OUT, Failure
from jaxsim.scenarios import Scenario

_PLACEHOLDERS = "map", "scen", "agents", "time_limit", "plan"
_PLACEHOLDER = re.compile(r"\{([a-z_]+)\}")


@dataclasses.dataclass(frozen=True)
class Program:
    arguments: tuple[str, ...]
    folder: Path  # in which it runs
    grace: float = 1.0  # seconds

    @classmethod
    def create(cls, command: Any, folder: Path) -> "Program":
        if os.name != "posix":
            raise ValueError(
                "a planner that is a program needs Linux or macOS, to be stopped whole"
            )
        is_list = isinstance(command, list | tuple) and command
        if not (is_list and all(isinstance(word, str | os.PathLike) for word in command)):
            raise ValueError(
                'a command is a list of texts, such as ["./mine", "{map}", "{scen}", "{plan}"], '
                f"since no shell splits it; got {command!r:.60}"
            )
        name, *words = map(os.fspath, command)
        used = {found for word in words for found in _PLACEHOLDER.findall(word)}
        for found in used.difference(_PLACEHOLDERS):
            raise ValueError(unknown("placeholder", found, _PLACEHOLDERS))
        if "plan" not in used:
            raise ValueError("a command needs {plan} among its arguments: the file that it writes")
        place = folder.absolute() / name if os.path.dirname(name) else name
        if (program := shutil.which(place)) is None:
            raise ValueError(f"there is no program {place} that can be run")
        return cls((os.path.abspath(program), *words), folder.absolute())

    @property
    def __name__(self) -> str:
        return Path(self.arguments[0]).stem

    @property
    def _content(self) -> Any:
        """Its arguments, and the files or Python modules that they name, wherever those lie."""
        names = [word.rpartition("=")[2] for word in self.arguments]
        files = (
            file_content(self.folder / f"{name}{end}") for name in names for end in ("", ".py")
        )
        return [word.encode() for word in self.arguments[1:]], list(files)

    def __call__(self, scenario: Scenario, time_limit: float) -> Any:
        with unwinding_on_termination(), tempfile.TemporaryDirectory() as scratch:
            files = {kind: Path(scratch, f"problem.{kind}") for kind in ("map", "scen", "plan")}
            _save_scenario(files["map"], files["scen"], scenario)
            values = files | {"agents": len(scenario.starts), "time_limit": f"{time_limit:g}"}
            program, *words = self.arguments
            words = [_PLACEHOLDER.sub(lambda found: str(values[found[1]]), word) for word in words]
            try:
                status, said = run_child([program, *words], self.folder, time_limit + self.grace)
            except OSError as error:
                raise Failure(f"{CRASH}: it cannot be started: {error.strerror}") from None
            if status is None:
                cause = f"it was stopped after {time_limit + self.grace:g} s"
                advice = "If it prepares before its own clock starts, give it more grace"
                raise Failure(f"{TIME_OUT}: {cause}, with a limit of {time_limit:g} s. {advice}")
            return _plan_in(files["plan"], status, said, time_limit)


def _plan_in(path: Path, status: int, said: str, time_limit: float) -> Any:
    try:
        return load_plan(path)
    except FileError as error:
        told = f", after printing {said!r}" * bool(said and status)
        if time_limit % 1:
            told += (
                f". If it reads whole seconds, its limit of {time_limit:g} was {int(time_limit)}"
            )
        if status:
            ending = f"signal {-status}" if status < 0 else f"status {status}"
            raise Failure(f"{CRASH}: it ended with {ending}{told}") from None
        if isinstance(error, NoPlanError) or not path.exists():
            raise Failure(f"{NO_PLAN}: the program wrote none{told}") from None
        _, line, cause = error.args
        raise Failure(f"{ILLEGAL}: in line {line} of its file, {cause}") from None
