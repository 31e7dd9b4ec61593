"""Leads to the tasks in `envs/` when Python, started in a clone, imports jaxsim from there.

An install has the package `jaxsim/envs/`, which Python prefers to this module.
"""

from pathlib import Path

__path__ = [str(Path(__file__).parents[1] / "envs")]
