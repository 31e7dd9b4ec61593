"""A planner that is another program, which reads MovingAI files and writes a plan."""

import contextlib
import dataclasses
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import IO, Any

import psutil

from jaxsim._base.reading import FileError
from jaxsim._base.values import unknown
from jaxsim.formats.movingai import _save_scenario
from jaxsim.formats.plan import NoPlanError, load_plan
from jaxsim.policies._outside import CRASH, ILLEGAL, NO_PLAN, TIME_OUT, Failure, latest
from jaxsim.scenarios import Scenario

_PLACEHOLDERS = "map", "scen", "agents", "time_limit", "plan"
_PLACEHOLDER = re.compile(r"\{([a-z_]+)\}")
_TAIL_BYTES = 300  # of its output, to explain a crash


@dataclasses.dataclass(frozen=True)
class Program:
    arguments: tuple[str, ...]
    folder: Path  # in which it runs

    @classmethod
    def create(cls, command: Any, folder: Path) -> "Program":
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

    def __call__(self, scenario: Scenario, time_limit: float) -> Any:
        with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as output:
            files = {kind: Path(scratch, f"problem.{kind}") for kind in ("map", "scen", "plan")}
            _save_scenario(files["map"], files["scen"], scenario)
            values = files | {"agents": len(scenario.starts), "time_limit": f"{time_limit:g}"}
            program, *words = self.arguments
            words = [_PLACEHOLDER.sub(lambda found: str(values[found[1]]), word) for word in words]
            status = self._run([program, *words], output, time_limit)
            try:
                return load_plan(files["plan"])
            except FileError as error:
                if status:
                    ending = f"signal {-status}" if status < 0 else f"status {status}"
                    raise Failure(f"{CRASH}: it ended with {ending}{_last_line(output)}") from None
                if isinstance(error, NoPlanError) or not files["plan"].exists():
                    raise Failure(f"{NO_PLAN}: the program wrote none") from None
                _, line, cause = error.args
                raise Failure(f"{ILLEGAL}: in line {line} of its file, {cause}") from None

    def _run(self, arguments: list[str], output: IO[bytes], time_limit: float) -> int:
        """Its exit status. However this ends, nothing that the program has started runs on."""
        streams: Any = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        try:
            process = subprocess.Popen(arguments, cwd=self.folder, process_group=0, **streams)
        except OSError as error:
            raise Failure(f"{CRASH}: it cannot be started: {error.strerror}") from None
        try:
            return process.wait(latest(time_limit))
        except subprocess.TimeoutExpired as late:
            cause = f"it was stopped after {late.timeout:g} s, with a limit of {time_limit:g} s"
            raise Failure(f"{TIME_OUT}: {cause}") from None
        finally:
            _stop(process)


def _stop(process: subprocess.Popen[bytes]) -> None:
    """The family holds the children that have left the group, and the group holds the orphans."""
    family = []
    if process.poll() is None:
        with contextlib.suppress(psutil.Error):
            family = psutil.Process(process.pid).children(recursive=True)
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    for child in family:
        with contextlib.suppress(psutil.Error):
            child.kill()
    process.wait()


def _last_line(output: IO[bytes]) -> str:
    output.seek(max(output.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
    lines = output.read().decode(errors="replace").strip().splitlines()
    return f", after printing {lines[-1].strip()!r}" if lines else ""
