"""The commands that meet many shapes release their compiled programs."""

import itertools
from pathlib import Path

import jax
import pytest

from jaxsim.runtime import compilations

from .test_search import SWEEP, tee  # noqa: F401
from .test_stopping import POLICIES, SUITE


@pytest.mark.parametrize(
    ("args", "jobs"),
    [(("sweep", "sweep.toml"), 2), (("eval", "suite.toml", "--policy", "keys:wait"), 2)],
    ids=["sweep", "eval"],
)
def test_they_are_released_before_a_job_if_there_are_many(command, monkeypatch, args, jobs):
    """A sweep has two rows here. An evaluation checks its one trial, and then plays it."""
    sweep = SWEEP + 'policies = ["keys:wait"]\n'
    for name, text in {"sweep.toml": sweep, "suite.toml": SUITE, "keys.py": POLICIES}.items():
        Path(name).write_text(text)
    releases = []
    monkeypatch.setattr(compilations, "_num_programs", itertools.count(step=1000).__next__)
    monkeypatch.setattr(jax, "clear_caches", lambda: releases.append(True))
    assert command(*args, "--out", "out.csv")[0] == 0
    assert len(releases) == jobs
