import re
import runpy
from pathlib import Path

import pytest

pytestmark = pytest.mark.trainers

ROOT = Path(__file__).parents[2]


def run_example(name):
    return runpy.run_path(str(ROOT / "examples" / name))["main"]()


def test_sb3s_ppo_learns():
    before, after = run_example("train_sb3.py")
    assert before < 1
    assert after > 5


def test_rejaxs_ppo_learns():
    before, after = run_example("train_rejax.py")
    assert before < 0.4
    assert after > 0.9


def test_a_ppo_in_pytorch_learns_and_plays_under_a_shield():
    mine, shielded, greedy = run_example("train_torch.py")
    assert mine["arrived_low"] > greedy["arrived_high"]
    assert shielded["collisions"] == 0 < mine["collisions"]


def test_benchmarls_mappo_learns():
    from examples import train_benchmarl  # BenchMARL pickles the task, so it needs a module

    mappo, random = train_benchmarl.main()
    assert mappo["arrived_low"] > 2 * random["arrived_high"]


def test_gymnasium_hands_device_arrays_to_pytorch_with_no_copy():
    from gymnasium.wrappers.vector import JaxToTorch

    import jaxsim
    from jaxsim.adapters import to_gymnasium_vector

    envs = to_gymnasium_vector(*jaxsim.make("Pathfinding-v0"), 4, arrays="jax")
    reset, given = envs.reset, []
    envs.reset = lambda **options: given.append(reset(**options)) or given[-1]
    obs, _ = JaxToTorch(envs).reset(seed=0)
    assert obs.data_ptr() == given[0][0].unsafe_buffer_pointer()


def test_jaxmarls_log_wrapper_counts_episodes():
    episodes, length, score = run_example("jaxmarl_rollout.py")
    assert (episodes, length) == (32 * 5, pytest.approx(20))
    assert -2 < score < -1


def test_the_study_finds_that_a_shield_helps_in_a_crowd(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = runpy.run_path(str(ROOT / "examples/study.py"))["results"]
    crowded = results[results["agents"] == 32].set_index("policy")
    assert crowded["seeds"].to_dict() == {
        "linear": 3,
        "linear, shielded": 3,
        "greedy": 1,
        "pibt": 1,
    }
    assert crowded["success_high"]["linear"] < crowded["success_low"]["linear, shielded"]
    assert (tmp_path / "study.png").exists()


def test_tuning_writes_costs_that_pibt_takes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = str(ROOT / "configs/floor.map"), "--agents", "120", "--generations", "2"
    monkeypatch.setattr("sys.argv", ["tune_costs.py", *flags])
    names = runpy.run_path(str(ROOT / "examples/tune_costs.py"))
    assert names["Pibt"](names["np"].load("costs.npy")).costs.shape == (13, 26, 5)
    assert names["throughputs"].min() > 2
    assert (tmp_path / "costs.png").exists()


def test_the_docs_page_runs_with_its_trainer_blocks():
    page, names = (ROOT / "docs" / "adapters.md").read_text(), {}
    for block in re.findall(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE):
        exec(block, names)
    assert not names["dones"]["__all__"]
    assert names["venv"].num_envs == 24
    assert names["steps"].shape == (16, 20)


def test_the_page_on_your_own_method_runs_with_pytorch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page, names = (ROOT / "docs" / "own-method.md").read_text(), {}
    for block in re.findall(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE):
        exec(block, names)
    assert names["network_rows"][0]["episodes"] == 1
