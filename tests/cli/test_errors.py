"""Two writers of one file, a lack of memory, and `--traceback`."""

import subprocess
import sys
from pathlib import Path

import jax.numpy as jnp
import pytest

from jaxsim.files.writing import sole_writer

from .test_search import FILES, SWEEP, rows, tee  # noqa: F401

POLICIES = """import jax, jax.numpy as jnp, jaxsim, numpy as np
def traced(key, obs):
    raise ValueError("no such move")
@jaxsim.host_policy
def on_host(obs):
    raise ValueError("no such move")
def huge_in_numpy(key, obs):
    return np.ones(2**60, np.uint8)
def huge_in_xla(key, obs):
    with jax.ensure_compile_time_eval():
        return jnp.ones((2**24, 2**24), jnp.uint8).block_until_ready()
"""
RUN = "run", *FILES, "--worlds", 1


@pytest.fixture(autouse=True)
def files(command):
    Path("mine.py").write_text(POLICIES)
    Path("sweep.toml").write_text(SWEEP)
    Path("suite.toml").write_text("version = 1\n")


@pytest.mark.parametrize(
    "args",
    [
        ("sweep", "sweep.toml", "--out", "out.csv"),
        ("eval", "suite.toml", "--out", "out.csv"),
        ("solve", *FILES, "--out", "out.txt"),
        (*RUN, "--record", "out.rec"),
    ],
    ids=lambda args: args[0],
)
def test_a_second_writer_is_refused_by_any_name_of_the_file(command, args):
    Path("link").symlink_to(args[-1])
    with sole_writer("link"):
        for _ in range(2):  # a refusal leaves the lock in place
            status, out, err = command(*args)
            assert (status, out, Path(args[-1]).exists()) == (2, "", False)
            assert f"{args[-1]}: another process is writing it" in err
    assert list(Path().glob(".*")) == []


def test_the_lock_holds_against_another_process():
    with sole_writer("out.csv"):
        args = sys.executable, "-m", "jaxsim", "solve", *FILES, "--out", "out.csv"
        result = subprocess.run(args, capture_output=True, text=True)
    assert (result.returncode, "another process is writing it" in result.stderr) == (2, True)


@pytest.mark.parametrize("name", ["huge_in_numpy", "huge_in_xla"])
def test_a_lack_of_memory_gets_one_line(command, name):
    status, out, err = command(*RUN, "--policy", f"mine:{name}")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert err.startswith("jaxsim: error: out of memory (")


def test_other_failures_keep_their_traceback(command, monkeypatch):
    monkeypatch.setattr("jaxsim.cli.commands.envs.registered_ids", lambda: jnp.zeros(1)["a"])
    with pytest.raises(TypeError):
        command("envs")


@pytest.mark.parametrize(("name", "line"), [("traced", 3), ("on_host", 6)])
def test_the_flag_shows_where_a_policy_raised(command, name, line):
    args = *RUN, "--policy", f"mine:{name}"
    status, _, err = command(*args, "--traceback")
    assert (status, "Traceback" in err) == (2, True)
    assert f'mine.py", line {line}, in {name}' in err
    status, _, err = command(*args)
    assert (status, err.count("\n")) == (2, 1)
    assert "no such move" in err


def test_the_flag_is_suggested_for_a_users_code_only(command):
    assert "--traceback shows where" in command(*RUN, "--policy", "mine:traced")[2]
    assert "--traceback" not in command(*RUN, "--policy", "gredy")[2]
    assert "--traceback" not in command("run", "missing.toml")[2]


def test_the_flag_may_come_first_and_shows_an_error_that_was_reworded(command):
    Path("broken.py").write_text("\nraise ValueError('no such task')")
    status, _, err = command("--traceback", "run", "--env", "broken:Broken-v0")
    assert (status, 'broken.py", line 2' in err) == (2, True)
    assert err.endswith("error: cannot load the module of broken:Broken-v0: no such task\n")


def test_the_flag_shows_the_errors_of_a_sweeps_rows(command):
    Path("sweep.toml").write_text(SWEEP + 'policies = ["mine:traced"]\n')
    status, _, err = command("sweep", "sweep.toml", "--out", "out.csv", "--traceback")
    assert (status, [row["reason"] for row in rows()]) == (1, ["no such move"] * 2)
    assert 'mine.py", line 3, in traced' in err
