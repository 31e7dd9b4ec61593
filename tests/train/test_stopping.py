"""What a long run keeps at Ctrl-C, and how often it draws its curve."""

import signal

import numpy as np
import pytest

from jaxsim.formats.checkpoint import checkpoints_in
from jaxsim.runtime.interrupts import rescued
from jaxsim.train import train
from jaxsim.train.curve import is_outdated
from jaxsim.train.ppo import PPO

from . import tiny


def test_ctrl_c_saves_the_update_in_hand_and_the_run_ends_as_an_unbroken_one(
    trained, tmp_path, monkeypatch, request
):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, previous))
    update, numbers = PPO.update, iter(range(1, 99))

    def pressing_in_the_third(*args):
        if next(numbers) == 3:
            signal.raise_signal(signal.SIGINT)
        return update(*args)

    monkeypatch.setattr(PPO, "update", pressing_in_the_third)
    with pytest.raises(KeyboardInterrupt):
        train(*tiny.task(), tmp_path, **tiny.TRAIN)
    assert [path.name for path in checkpoints_in(tmp_path)] == ["checkpoint-000003"]
    train(*tiny.task(), tmp_path, **tiny.TRAIN)
    np.testing.assert_array_equal(tiny.weights_of(tmp_path), tiny.weights_of(trained))


def test_the_curves_of_a_run_read_each_row_a_bounded_number_of_times():
    drawn = [0]
    for num_rows in range(1, 100_001):
        if is_outdated(drawn[-1], num_rows):
            drawn.append(num_rows)
    assert sum(drawn) < 101 * num_rows
    assert drawn[-1] >= 0.99 * num_rows


def test_a_process_that_is_ended_after_ctrl_c_saves_every_seed(tmp_path):
    def end_as_the_watchdog_does(row):
        if (row["update"], row["seed"]) == (2, 2):
            with rescued():
                raise tiny.Killed

    with pytest.raises(tiny.Killed):
        train(
            *tiny.task(),
            tmp_path,
            seeds=[0, 1, 2],
            on_update=end_as_the_watchdog_does,
            **tiny.TRAIN,
        )
    assert len(list(tmp_path.glob("seed-*/checkpoint-000002"))) == 3
