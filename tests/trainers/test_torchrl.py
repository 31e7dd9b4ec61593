import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium import spaces

import jaxsim
from jaxsim.adapters import to_torchrl
from jaxsim.registry import registered_ids
from tests.adapters.worlds import RIGHT, START, WAIT, Quitters, lanes, no_compilation
from tests.helpers import key

pytestmark = pytest.mark.trainers

# The other targets collect this file where there is no PyTorch.
torch = tensordict = torchrl = None


@pytest.fixture(scope="module", autouse=True)
def _libraries():
    global torch, tensordict, torchrl
    import tensordict.nn
    import torch
    import torchrl.collectors
    import torchrl.envs


def started(task, worlds, seed=0):
    env = to_torchrl(*task, worlds)
    env.set_seed(seed)
    return env, env.reset()


def acting(now, **actions):
    return now.update({group: {"action": torch.tensor(rows)} for group, rows in actions.items()})


def always(*actions):
    """A policy for "agents", with a row of actions for each world."""
    return tensordict.nn.TensorDictModule(lambda: torch.tensor(actions), [], [("agents", "action")])


def column(data, *names):
    return data[names].squeeze(-1).tolist()


def assert_same(ours, theirs):
    torch.testing.assert_close(ours.to_dict(), theirs.to_dict(), rtol=0, atol=0, equal_nan=True)


def tag(*teams):
    """A chaser that goes right from the first cell tags a runner in the third."""
    worlds = [
        jaxsim.Scenario.create(size=(1, 7), starts=[(0, 0), (0, 2), (0, 6)], extras={"teams": each})
        for each in teams
    ]
    return jaxsim.make("Tag-v0", scenarios=worlds, view_radius=1, max_steps=2)


def crowd():
    return jaxsim.make("Pathfinding-v0", size=3, num_agents=2, view_radius=1, max_steps=5)


ORDER_LOG = {
    "scenarios": jaxsim.Scenario.create(size=(2, 3), starts=[(0, 0)]),
    "orders": [[(0, 1), (1, 2)]] * 3,
    "order_times": [0, 1, 1],
}
TASKS = {id: (id, {}) for id in [*registered_ids(), "battle_v4"]}
TASKS["order log"] = "Delivery-v0", ORDER_LOG


@pytest.mark.parametrize(("id", "options"), TASKS.values(), ids=TASKS)
def test_every_task_meets_its_specs_through_endings_and_partial_resets(id, options):
    env, now = started(jaxsim.make(id, max_steps=2, **options), 2)
    now = env.step_mdp(env.rand_step(now))
    now = env.reset(now.set("_reset", torch.tensor([[True], [False]])))
    played = env.rollout(3, auto_reset=False, tensordict=now, break_when_any_done=False)
    assert column(played, "next", "done") == [[0, 1, 0], [1, 0, 1]]
    for moment in played.unbind(1):
        assert env.observation_spec.is_in(moment)
        assert env.observation_spec.is_in(moment["next"])
        assert all(moment[group, "action_mask"].any(dim=-1).all() for group in env.group_map)
    torchrl.envs.check_env_specs(env, break_when_any_done="both")


class Nested(Quitters):
    def observe(self, state, params):
        return super().observe(state, params), jnp.zeros((self.num_agents, 0), jnp.uint8)

    @property
    def observation_space(self):
        return spaces.Tuple([super().observation_space, spaces.Box(0, 1, (0,), np.uint8)])


def test_a_users_nested_observation_meets_its_specs_with_one_world_of_one_agent():
    jaxsim.register("Nested-v0", Nested)
    env, now = started(jaxsim.make("Nested-v0", size=2, num_agents=1, density=0), 1)
    assert now["agents", "observation", "0", "where"].shape == (1, 1, 2)
    torchrl.envs.check_env_specs(env)


def test_an_agent_that_ends_early_keeps_its_row_and_earns_nothing():
    env, now = started(lanes(), 2)
    assert now["agents", "observation"].tolist() == [START, START]
    played = env.rollout(5, always([RIGHT, RIGHT], [RIGHT, WAIT]))["next"]
    assert column(played[0], "agents", "reward") == [[9, -1], [0, -1], [0, 9]]
    assert column(played[0], "agents", "terminated") == [[True, False]] * 2 + [[True, True]]
    assert column(played, "done") == column(played, "terminated") == [[0, 0, 1], [0, 0, 0]]
    assert column(played[0], "info", "steps") == [1, 2, 3]


def test_the_time_limit_truncates_only_those_who_have_not_ended():
    env, _ = started(lanes(max_steps=2), 2)
    last = env.rollout(5, always([RIGHT, WAIT], [RIGHT, WAIT]))["next"][0, -1]
    assert [column(last, flag) for flag in ("done", "terminated", "truncated")] == [1, 0, 1]
    assert column(last, "agents", "truncated") == [False, True]
    assert column(last, "agents", "done") == [True, True]


def test_an_unused_slot_has_ended_from_the_start():
    env, now = started(lanes(num_active=1), 2)
    assert column(now, "agents", "done") == [[False, True]] * 2
    torchrl.envs.check_env_specs(env, break_when_any_done=False)


def test_each_team_gets_the_rows_of_its_slots():
    task, params = tag([1, 0, 1])
    env, now = started((task, params), 2)
    assert env.group_map == {"runner": ["agent_1"], "chaser": ["agent_0", "agent_2"]}
    state, ts = task.reset(key(), params)
    for name, expected in {"observation": ts.obs, "action_mask": ts.action_mask}.items():
        np.testing.assert_array_equal(now["chaser", name][1], expected[::2])
        np.testing.assert_array_equal(now["runner", name][1], expected[1:2])
    np.testing.assert_array_equal(now["state"][1], task.global_observation(state, params))
    after = env.step(acting(now, chaser=[[RIGHT, WAIT], [WAIT, WAIT]], runner=[[WAIT]] * 2))["next"]
    assert column(after, "chaser", "reward") == [[1, 0], [0, 0]]
    assert column(after, "runner", "reward") == [[-1], [0]]


def test_a_slot_that_changes_sides_plays_only_in_its_team_of_the_episode():
    env, now = started(tag([1, 0, 0], [0, 1, 0]), 8)
    assert [len(env.group_map[team]) for team in ("runner", "chaser")] == [3, 2]
    chases = ~now["chaser", "done"][:, 0, 0]
    assert 0 < chases.sum() < 8
    assert now["runner", "done"][:, 0, 0].equal(chases)
    assert not now["runner", "observation"][chases, 0].any()
    after = env.step(acting(now, chaser=[[RIGHT, WAIT]] * 8, runner=[[WAIT] * 3] * 8))["next"]
    assert column(after, "chaser", "reward") == [[int(chased), 0] for chased in chases]
    assert column(after, "runner", "reward") == [[0, -int(chased), 0] for chased in chases]
    torchrl.envs.check_env_specs(env, break_when_any_done=False)


class Turncoats(jaxsim.Env):
    """An agent plays in the second team only if it starts in one cell of 900."""

    team_names = ("many", "few")

    def team_indices(self, state):
        return (state.positions == 0).all(axis=1).astype(jnp.int32)


def test_a_team_too_rare_to_be_foreseen_is_refused_when_it_occurs():
    jaxsim.register("Turncoats-v0", Turncoats)
    options = {"size": 30, "num_agents": 1, "layout": "empty", "view_radius": 1}
    with pytest.raises(ValueError, match="no group has a row"):
        started(jaxsim.make("Turncoats-v0", **options), 4096)


def test_a_team_cannot_take_a_key_of_the_world():
    jaxsim.register("Civics-v0", type("Civics", (jaxsim.Env,), {"team_names": ("state", "town")}))
    with pytest.raises(ValueError, match="cannot be called 'state'"):
        to_torchrl(*jaxsim.make("Civics-v0"))


def test_a_partial_reset_leaves_the_other_worlds_running():
    env, now = started(lanes(), 2)
    now = env.step_mdp(env.step(acting(now, agents=[[RIGHT, RIGHT]] * 2)))
    now = env.reset(now.set("_reset", torch.tensor([[True], [False]])))
    assert now["agents", "observation"][0].tolist() == START
    assert column(now, "agents", "done") == [[False, False], [True, False]]
    after = env.step(acting(now, agents=[[WAIT, WAIT]] * 2))["next"]
    assert column(after, "info", "steps") == [1, 2]


def test_a_partial_step_holds_the_other_worlds():
    env, now = started(lanes(), 2)
    now = acting(now, agents=[[RIGHT, RIGHT]] * 2).set("_step", torch.tensor([False, True]))
    after = env.step(now)["next"]
    assert after["agents", "observation"][0].tolist() == START
    assert column(after, "agents", "reward") == [[0, 0], [9, -1]]
    assert column(after, "info", "steps") == [0, 1]


def test_resets_within_the_step_give_what_torchrls_own_give():
    def play(env):
        env.set_seed(1), torch.manual_seed(1)
        return env.rollout(30, break_when_any_done=False)

    ours = play(to_torchrl(*crowd(), 8))
    assert_same(ours, play(torchrl.envs.TransformedEnv(to_torchrl(*crowd(), 8))))
    ended = ours["next", "done"].sum(dim=0)
    assert ((ended > 0) & (ended < 8)).any()
    assert len(ours["state"][ours["info", "steps"][..., 0] == 0].unique(dim=0)) > 16


def test_a_policys_own_entries_go_on_to_the_next_step():
    env, now = started(lanes(), 2)
    own = {"mood": torch.ones(2), ("agents", "memory"): torch.ones(2, 2)}
    stepped, following = env.step_and_maybe_reset(acting(now.update(own), agents=[[0, 0]] * 2))
    assert_same(following, env.step_mdp(stepped).exclude(("agents", "action")))
    assert following["agents", "memory"].all()


def test_the_global_state_can_be_left_out():
    assert "state" not in to_torchrl(*lanes(), 2, global_state=False).observation_spec


def test_a_seed_fixes_the_worlds_and_copies_without_one_differ():
    env, first = started(crowd(), 8)
    assert not env.reset()["state"].equal(first["state"])
    with no_compilation():
        assert_same(started(crowd(), 8)[1], first)
    stored = pickle.dumps(to_torchrl(*crowd(), 8))
    assert not pickle.loads(stored).reset()["state"].equal(pickle.loads(stored).reset()["state"])


def test_a_reset_takes_a_seed_and_refuses_what_it_would_ignore():
    env, first = started(crowd(), 8, seed=5)
    assert_same(env.reset(seed=5), first)
    with pytest.raises(ValueError, match="seed must be a whole number of at least 0, got -1"):
        env.set_seed(-1)
    with pytest.raises(TypeError, match="options"):
        env.reset(options={})
    with pytest.raises(ValueError, match="only worlds can be reset"):
        env.reset(first.set(("agents", "_reset"), first["agents", "done"]))


def test_a_collector_restarts_each_world_when_it_ends():
    env, policy = started(lanes(), 2)[0], always([RIGHT, RIGHT], [WAIT, WAIT])
    (batch,) = torchrl.collectors.Collector(env, policy, frames_per_batch=12, total_frames=12)
    assert column(batch, "next", "info", "steps") == [[1, 2, 3, 1, 2, 3], [1, 2, 3, 4, 5, 1]]
    assert batch["agents", "observation"][0, 3].tolist() == START
    assert len(batch["collector", "traj_ids"].unique()) == 4


def test_a_rollout_can_wait_for_all_worlds():
    env, policy = started(lanes(), 2)[0], always([RIGHT, RIGHT], [WAIT, WAIT])
    played = env.rollout(9, policy, break_when_any_done=False, break_when_all_done=True)
    assert column(played, "next", "info", "steps") == [[1, 2, 3, 3, 3], [1, 2, 3, 4, 5]]


def test_every_tensor_lies_in_the_memory_that_jax_wrote(monkeypatch):
    from jaxsim.adapters import torchrl as adapter

    step, results = adapter._step, []
    monkeypatch.setattr(adapter, "_step", lambda *a: results.append(step(*a)) or results[-1])
    env, now = started(lanes(max_steps=1), 2)
    stepped, following = env.step_and_maybe_reset(acting(now, agents=[[WAIT, WAIT]] * 2))
    tensors = jax.tree.leaves([stepped["next"].to_dict(), following.to_dict()])
    written = {array.unsafe_buffer_pointer() for array in jax.tree.leaves(results[0][1])}
    assert {tensor.untyped_storage().data_ptr() for tensor in tensors} == written
    assert len({tensor.data_ptr() for tensor in tensors}) == len(tensors)


def test_tensors_that_were_handed_out_and_later_steps_leave_each_other_alone():
    (env, now), (twin, twins_now), kept = started(crowd(), 8), started(crowd(), 8), []
    for actions in np.random.default_rng(0).integers(0, 5, (12, 8, 2)):
        stepped, now = env.step_and_maybe_reset(acting(now, agents=actions))
        kept.append((stepped, stepped.clone()))
        twins_stepped, twins_now = twin.step_and_maybe_reset(acting(twins_now, agents=actions))
        assert_same(stepped["next"], twins_stepped["next"])
        twins_stepped.zero_(), twins_now.zero_()
    for stepped, copy in kept:
        assert_same(stepped, copy)


class Bare(jaxsim.Env):
    """It shows the arrays of its state as they are."""

    observation_space = spaces.Box(0, 2, (2,), np.int32)

    def observe(self, state, params):
        return state.positions

    def metrics(self, state):
        return {"steps": state.time.astype(jnp.bfloat16)}


def test_a_large_observation_does_not_share_its_memory_with_the_state():
    jaxsim.register("Bare-v0", Bare)
    world = jaxsim.Scenario.create(size=(2, 3), starts=[(1, 0)])
    env, now = started(jaxsim.make("Bare-v0", scenarios=world), 4096)
    for col in 1, 2:
        now["agents", "observation"].zero_()
        stepped, now = env.step_and_maybe_reset(acting(now, agents=[[RIGHT]] * 4096))
        stepped["next", "agents", "observation"].zero_()
        assert now["agents", "observation"].unique(dim=0).tolist() == [[[1, col]]]
        assert (now["info", "steps"] == col).all()


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({}, "no actions under the key"),
        ({("agents", "action"): [[0, 5]] * 2}, "from 0 to 4, got 5"),
        ({("agents", "action"): [[0, -1]] * 2}, "from 0 to 4, got -1"),
        ({("agents", "action"): [[0, 2**32]] * 2}, "from 0 to 4"),
        ({("agents", "action"): [[0.0, 1.0]] * 2}, "must be integers"),
        ({("agents", "action"): [[[0, 1]] * 2] * 2}, r"must have shape \(2, 2\)"),
        ({"_step": [[True, True]] * 2}, "_step must be bool of shape"),
    ],
)
def test_a_bad_step_is_refused_and_changes_nothing(entries, message):
    env, now = started(lanes(), 2)
    with pytest.raises(ValueError, match=message):
        env.step(now.clone().update({name: torch.tensor(x) for name, x in entries.items()}))
    narrow = acting(now, agents=np.full((2, 2), RIGHT, np.uint8))
    assert column(env.step(narrow), "next", "agents", "reward") == [[9, -1]] * 2


def test_a_step_or_a_partial_reset_needs_a_reset_first():
    env = to_torchrl(*lanes(), 2)
    with pytest.raises(ValueError, match=r"call reset\(\) first"):
        env.rand_step()
    with pytest.raises(ValueError, match=r"call reset\(\) first"):
        env.reset(tensordict.TensorDict(_reset=torch.tensor([[True], [False]]), batch_size=[2]))
