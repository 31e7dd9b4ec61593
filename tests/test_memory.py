import numpy as np
import pytest

import jaxsim
from jaxsim import Batch, rollout
from jaxsim.adapters import to_gymnasium_vector
from jaxsim.policies import episode_groups
from jaxsim.policies.episodes import Player, play_compiled
from jaxsim.runtime import containers, devices, memory
from tests.helpers import key


def limit_to(monkeypatch, num_bytes):
    monkeypatch.setattr(memory, "host_memory", lambda: num_bytes)


@pytest.mark.parametrize(
    ("own", "files", "limits"),
    [
        ("0::/job/step", {"job/memory.max": "1000", "job/step/memory.max": "max"}, [1000]),
        ("0::/", {"memory.max": "2000"}, [2000]),
        ("5:cpu:/a\n4:memory:/docker/1f", {"memory/memory.limit_in_bytes": "3000"}, [3000]),
        (None, {}, []),
    ],
)
def test_a_containers_limit_is_found(tmp_path, own, files, limits):
    assert containers.memory_limits(control_groups(tmp_path, own, files)) == limits


def control_groups(root, own, files):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | ({"proc/self/cgroup": own} if own else {})).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")
    return root


def old_quota(quota):
    return {"cpu/cpu.cfs_quota_us": quota, "cpu/cpu.cfs_period_us": 100_000}


@pytest.mark.parametrize(
    ("own", "files", "wish", "cores"),
    [
        ("0::/", {"cpu.max": "200000 100000"}, "", 2),
        ("0::/a/b", {"a/cpu.max": "50000 100000", "a/b/cpu.max": "max 100000"}, "", 1),
        ("3:cpu,cpuacct:/docker/1f\n2:cpuset:/", old_quota(250_000), "", 3),
        ("3:cpu,cpuacct:/", old_quota(-1), "", 64),
        (None, {}, "2", 2),
    ],
)
def test_the_cores_keep_to_a_containers_quota(tmp_path, monkeypatch, own, files, wish, cores):
    root = control_groups(tmp_path, own, files)
    monkeypatch.setattr(devices, "_quotas", lambda: containers.core_limits(root))
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setenv("JAX_NUM_CPU_DEVICES", wish)
    assert devices.num_cores() == cores


@pytest.mark.parametrize(
    "start",
    [
        lambda env, params: env.reset(key(), params),
        lambda env, params: Batch(env, 1).reset(key(), params),
        lambda env, params: rollout(key(), Batch(env, 1, autoreset="off"), "random", params, 1),
        lambda env, params: to_gymnasium_vector(env, params, 1).reset(),
    ],
)
def test_tables_count_though_the_observations_would_fit(monkeypatch, start):
    limit_to(monkeypatch, 2**20)
    task = jaxsim.make("Pathfinding-v0", size=128, num_agents=1, view_radius=100, layout="empty")
    with pytest.raises(ValueError, match=r"would need at least .* GiB of memory"):
        start(*task)


@pytest.mark.parametrize("observation", ["window", "guided"])
def test_windows_past_an_index_of_32_bits_are_refused(monkeypatch, observation):
    limit_to(monkeypatch, 2**40)
    env, params = jaxsim.make(
        "Pathfinding-v0", size=8192, num_agents=1, view_radius=124, layout="empty",
        observation=observation,
    )  # fmt: skip
    with pytest.raises(ValueError, match=r"view radius of 124 .* the limit is 2 GiB"):
        env.reset(key(), params)


def test_episodes_in_groups_are_those_of_one_batch(monkeypatch):
    env, params = jaxsim.make(
        "Pathfinding-v0", size=16, num_agents=24, max_steps=24, layout="empty", observation="none",
        on_goal="next", tie_break="random",
    )  # fmt: skip
    whole = Player.compile(key(), Batch(env, 7, autoreset="off"), "greedy", params)
    expected = play_compiled(key(), whole, params, None).metrics
    assert len(set(expected["collisions"].tolist())) > 3

    monkeypatch.setattr("jaxsim.policies.episodes.devices_for", lambda count: [None])
    limit_to(monkeypatch, whole.num_bytes * 3 // 2)
    groups = list(episode_groups.play_in_groups(key(), env, 7, "greedy", params))
    assert [len(group.metrics["return"]) for group in groups] == [4, 3]
    for name, values in expected.items():
        np.testing.assert_array_equal(np.concatenate([g.metrics[name] for g in groups]), values)

    limit_to(monkeypatch, whole.num_bytes // 8)
    with pytest.raises(ValueError, match="one world would need"):
        episode_groups.require_playable(env, 7, "greedy", params)


def test_an_adapter_that_fitted_does_not_vouch_for_another_envs(monkeypatch):
    def start(radius):
        options = {"size": 128, "num_agents": 1, "view_radius": radius, "layout": "empty"}
        to_gymnasium_vector(*jaxsim.make("Pathfinding-v0", **options), 1).reset()

    start(0)
    limit_to(monkeypatch, 2**20)
    with pytest.raises(ValueError, match="would need at least"):
        start(100)
