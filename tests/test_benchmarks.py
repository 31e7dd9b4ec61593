"""That the benchmarks run. Their figures are not tested."""

import jax

from benchmarks import check_accelerator
from benchmarks.race import Contender, race


def test_a_race_of_runners():
    """Each worker checks its own results against NumPy's before it is timed."""
    job = {"runners": 50, "landmarks": 9, "side": 4, "calls": 1}
    contenders = {
        way: Contender("runners:stepped", job | {"way": way}) for way in ("jaxsim", "conds")
    }
    assert [len(result.rates) for result in race(contenders, rounds=2).values()] == [2, 2]


def test_the_accelerator_check_sees_a_difference():
    options = {"size": 4, "num_agents": 2, "layout": "empty"}
    state, kept = check_accelerator.play(jax.devices()[1], "Pathfinding-v0", options, worlds=2)
    assert check_accelerator.differences((state, kept), (state, kept)) == []
    moved = state.replace(positions=state.positions + 1)
    assert check_accelerator.differences((state, kept), (moved, kept)) == ["[0].positions"]
