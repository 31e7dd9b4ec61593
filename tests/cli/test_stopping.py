"""Ctrl-C ends a command with status 130, and what it has found is kept."""

import csv
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import jaxsim
from jaxsim.cli import stopping
from jaxsim.formats.recording import _MAGIC
from jaxsim.search.solver import schedule

from .test_search import FILES, SWEEP, rows, tee  # noqa: F401

POLICIES = """
import signal, time
import jax.numpy as jnp

def wait(key, obs):
    return jnp.zeros(len(obs), int)

def pressing(key, obs):
    signal.raise_signal(signal.SIGINT)

def disguising(key, obs):
    try:
        pressing(key, obs)
    except KeyboardInterrupt:
        raise ValueError("error calling callback") from None

def stuck(key, obs):
    "Like a long call into XLA, this does not wake for a signal."
    from jaxsim.cli import stopping
    stopping._GRACE_SECONDS = 0.1
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    print("stuck", flush=True)
    time.sleep(1000)
"""
SUITE = 'version = 1\n[env]\nmap = "tee.map"\nscen = "tee-1.scen"\n[eval]\nepisodes = 1\n'


@pytest.fixture(autouse=True)
def files(command, monkeypatch):
    Path("keys.py").write_text(POLICIES)
    Path("suite.toml").write_text(SUITE)
    monkeypatch.setattr(os, "_exit", sys.exit)
    monkeypatch.setattr(stopping, "_GRACE_SECONDS", 1000)
    # A shell starts its background jobs with the signal ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)
    assert list(Path().glob(".*")) == [], "a draft or a lock is left"


def press_in_the_search(monkeypatch, once_solved):
    schedule.compile_searches()
    stage = "improve_plan" if once_solved else "find_first_plan"
    monkeypatch.setattr(schedule, stage, lambda *_, **__: signal.raise_signal(signal.SIGINT))


def test_solve_writes_its_best_plan_even_if_the_key_is_pressed_again(command, monkeypatch):
    press_in_the_search(monkeypatch, once_solved=True)
    monkeypatch.setattr(os, "fsync", lambda file: signal.raise_signal(signal.SIGINT))
    status, out, err = command("solve", *FILES, "--time-limit", 100, "--out", "plan.txt", "--json")
    assert (status, err) == (130, "jaxsim: interrupted\n")
    check = jaxsim.check_plan(jaxsim.load_scenario(*FILES[1::2]), jaxsim.load_plan("plan.txt"))
    assert (check.valid, check.sum_of_costs) == (True, json.loads(out)["sum_of_costs"])


def test_solve_without_a_plan_leaves_an_earlier_one(command, monkeypatch):
    press_in_the_search(monkeypatch, once_solved=False)
    Path("plan.txt").write_text("0:(0,0),")
    assert command("solve", *FILES, "--out", "plan.txt")[:2] == (130, "")
    assert Path("plan.txt").read_text() == "0:(0,0),"


def test_the_library_hands_over_its_plan_and_still_raises(monkeypatch):
    press_in_the_search(monkeypatch, once_solved=True)
    plans = []
    with pytest.raises(KeyboardInterrupt):
        jaxsim.solve(jaxsim.load_scenario(*FILES[1::2]), 100, on_interrupt=plans.append)
    assert [plan.solved for plan in plans] == [True]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.mark.parametrize("name", ["pressing", "disguising"])
def test_a_sweep_keeps_its_rows_and_stores_no_error_for_the_one_in_hand(command, name):
    Path("sweep.toml").write_text(SWEEP + f'policies = ["solve", "keys:{name}"]\n')
    assert command("sweep", "sweep.toml", "--out", "out.csv") == (130, "", "jaxsim: interrupted\n")
    assert [row["policy"] for row in rows()] == ["solve"]


@pytest.mark.parametrize("args", [("eval", "--out", "earlier.csv"), ("run", "--record", "a.rec")])
def test_a_command_with_no_result_yet_leaves_its_file_alone(command, args):
    earlier = _MAGIC if args[0] == "run" else b"case,env,agents,policy,episodes\n"
    Path(args[-1]).write_bytes(earlier)
    ending = command(*args, "suite.toml", "--policy", "keys:disguising")
    assert ending == (130, "", "jaxsim: interrupted\n")
    assert Path(args[-1]).read_bytes() == earlier


def interrupt(*args, on_seeing, **variables):
    """The status of the real command, which gets Ctrl-C once it has printed `on_seeing`."""
    environment = os.environ | {"JAX_ENABLE_COMPILATION_CACHE": "false", **variables}
    environment["JAX_COMPILATION_CACHE_DIR"] = "unused"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(
        [sys.executable, "-m", "jaxsim", *args], env=environment, **pipes
    ) as process:
        try:
            assert any(on_seeing in line for line in process.stdout)
            process.send_signal(signal.SIGINT)
            process.communicate(timeout=120)
        finally:
            process.kill()
    return process.returncode


def test_an_evaluation_that_is_stuck_in_a_long_call_stops_and_keeps_its_results():
    args = "eval", "suite.toml", "--out", "out.csv", "--policy", "keys:wait", "keys:stuck"
    assert interrupt(*args, on_seeing="stuck") == 130
    sheet = csv.DictReader(Path("out.csv").read_text().splitlines())
    assert [(row["policy"], row["arrived"]) for row in sheet] == [("keys:wait", "0.0")]


def test_a_cold_compilation_stops_without_a_crash():
    lowered = "MLIR module conversion jit(_begin)"
    assert interrupt("run", on_seeing=lowered, JAX_LOG_COMPILES="1") == 130
