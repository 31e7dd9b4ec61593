"""The saved results of an accelerator, which a later call adds to."""

import hashlib
import json
import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jax

from benchmarks.race import ROOT
from jaxsim.files.writing import write_atomically


class Report:
    """Results of another device or of other code are moved aside, so no file mixes the two."""

    def __init__(self, path: Path, rehearsing: bool) -> None:
        self._path, self._started = path, time.perf_counter()
        made_with = {"device": jax.devices()[0].device_kind, "jax": jax.__version__}
        made_with |= {"rehearsal": rehearsing, "cores": os.cpu_count(), "code": _code_digest()}
        self._saved: dict[str, Any] = {"made with": made_with, "parts": {}}
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            return
        try:
            old = json.loads(path.read_bytes())
        except ValueError as error:
            raise ValueError(f"{path} is no report, so choose another --out: {error}") from None
        if isinstance(old, dict) and old.get("made with") == made_with:
            self._saved = old
        else:
            aside = path.with_stem(f"{path.stem}-{path.stat().st_mtime_ns}")
            print(f"{path} is of another device or other code. It is now {path.replace(aside)}.")

    def done(self, part: str) -> set[str]:
        """What failed is tried again."""
        return {name for name, result in self._of(part).items() if not _failed(result)}

    def failures(self, parts: Iterable[str]) -> list[str]:
        return [name for part in parts for name, each in self._of(part).items() if _failed(each)]

    def save(self, part: str, name: str, result: dict[str, Any]) -> None:
        self._of(part)[name] = result | {"saved after": time.perf_counter() - self._started}
        with write_atomically(self._path) as file:
            file.write(json.dumps(self._saved, indent=1).encode())

    def _of(self, part: str) -> dict[str, Any]:
        return self._saved["parts"].setdefault(part, {})


def _failed(result: dict[str, Any]) -> bool:
    return bool(result.get("error") or result.get("differences"))


def _code_digest() -> str:
    folders = "jaxsim", "envs", "examples", "benchmarks", "benchmarks/gpu"
    patterns = (f"{each}/*.py" if "benchmarks" in each else f"{each}/**/*.py" for each in folders)
    paths = sorted(path for pattern in patterns for path in ROOT.glob(pattern))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:16]
