"""That the benchmarks run. Their figures are not tested."""

import pkgutil
from collections import ChainMap

import jax
import numpy as np
import pytest

from benchmarks.check_accelerator import CHECKS, compare, differences
from benchmarks.compiled import compiled_trial
from benchmarks.gpu.parts import run_part
from benchmarks.gpu.report import Report
from benchmarks.race import Contender, race
from benchmarks.worth.measure import without
from benchmarks.worth.pieces import PIECES
from benchmarks.worth.works import WORKS
from jaxsim.bits import bitmaps


def test_a_race_of_runners():
    """Each worker checks its own results against NumPy's before it is timed."""
    job = {"runners": 50, "landmarks": 9, "side": 4, "calls": 1}
    contenders = {
        way: Contender("runners:stepped", job | {"way": way}) for way in ("jaxsim", "conds")
    }
    assert [len(result.rates) for result in race(contenders, rounds=2).values()] == [2, 2]


def test_the_accelerator_check_allows_only_the_last_bits_of_floats():
    expected = {"cells": np.arange(3), "reward": np.float32([0.1, 5])}
    close = expected | {"reward": np.nextafter(expected["reward"], 9)}
    assert differences(expected, close) == []
    assert differences(expected, jax.tree.map(lambda x: x + 1, close)) == [
        "['cells']",
        "['reward']",
    ]


def test_the_accelerator_check_runs_on_each_device_and_goes_on_after_a_failure():
    checks = {
        "fails": lambda: 1 / 0,
        "tells the device": lambda: jax.numpy.zeros(1).device.id,
        "landmark_step": CHECKS["landmark_step"],
    }
    found = dict(compare(jax.devices()[1], checks))
    assert [bool(wrong) for wrong in found.values()] == [True, True, False]
    assert "ZeroDivisionError" in found["fails"][0]


def test_an_accelerators_report_resumes_only_the_same_job_and_repeats_what_failed(tmp_path):
    path = tmp_path / "gpu.json"
    first = Report(path, rehearsing=True)
    first.save("check", "agrees", {"differences": []})
    first.save("check", "differs", {"differences": ["obs"]})
    again = Report(path, rehearsing=True)
    assert (again.done("check"), again.failures(["check"])) == ({"agrees"}, ["differs"])
    assert list(run_part("check", True, CHECKS.keys() - {"landmark_step"})) == [
        ("landmark_step", {"differences": []})
    ]
    saved = path.read_text()
    assert Report(path, rehearsing=False).done("check") == set()
    assert [each.read_text() for each in tmp_path.iterdir()] == [saved]


def test_every_piece_can_be_taken_out():
    assert list(PIECES) == list(WORKS)
    for pieces in PIECES.values():
        for name, plain in ChainMap(*pieces.values()).items():
            assert pkgutil.resolve_name(f"jaxsim.{name}") is not plain


def test_a_piece_whose_absence_changes_a_result_is_refused():
    bitmap = np.ones((1, 3), np.uint32)
    whole = compiled_trial(lambda words: bitmaps.spread(words), (bitmap,), 1)
    with pytest.raises(AssertionError, match=r"without bits\.bitmaps\.neighbours, these differ"):
        without({"bits.bitmaps.neighbours": lambda words: [words] * 4}, whole)
