"""A result that jaxsim wrote still replays to its score."""

from pathlib import Path

import jaxsim

HERE = Path(__file__).parent / "v3/league"


def test_a_result_of_the_league():
    result = jaxsim.check_league(HERE / "tiny.json", HERE / "result.json")
    assert (result.tasks, result.fault) == (7, None)
    assert result.actions.T.tolist() == [[1, 1, 0, 3, 1], [1, 2, 0, 0, 0]]


def test_a_result_of_2024():
    folder = HERE.with_name("league-2024")
    result = jaxsim.check_league(folder / "tiny.json", folder / "result.json")
    assert (result.tasks, result.fault) == (5, None)
    assert result.actions.shape == (12, 2)
