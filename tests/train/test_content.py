"""A run knows the content that it was made from, and refuses what would be another job."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import jax.numpy as jnp
import numpy as np
import pytest
from flax import linen
from jaxsim.envs.landmarks import Landmarks
from jaxsim.envs.pathfinding import Pathfinding

import jaxsim
from jaxsim.formats import checkpoint
from jaxsim.policies import Pibt
from jaxsim.policies.checkpoint_checks import require_observation, slot_teams
from jaxsim.policies.training_record import Training
from jaxsim.train import load_policy, networks, train
from jaxsim.train.networks.user_networks import require_rows_apart
from jaxsim.train.runner.identity import (
    made_from,
    require_same_content,
    run_config,
    with_kept_defaults,
)
from jaxsim.train.runner.table import table_from

from . import tiny
from .test_teams import tag

STORED = Path(__file__).parents[1] / "stored"


def up(obs):
    return np.full(len(obs), 1)


def down(obs):
    return np.full(len(obs), 2)


def network(gain):
    class Net(linen.Module):
        @linen.compact
        def __call__(self, obs):
            return gain * linen.Dense(2)(obs)

    return Net()


def task(gain):
    class Paid(Pathfinding):
        def reward(self, *args):
            return gain * super().reward(*args)

    return Paid(size=4, num_agents=2)


def content(env=None, **keys):
    keys |= {"algorithm": "imitation"} if "expert" in keys else {}
    return made_from(env or tiny.task()[0], table_from(keys), {})


@pytest.mark.parametrize(
    ("name", "make", "values"),
    [
        ("expert", lambda f: content(expert=jaxsim.host_policy(f)), (up, down)),
        ("expert", lambda costs: content(expert=Pibt(*costs)), ([], ["lanes"])),
        ("network", lambda gain: content(network=network(gain)), (1, 2)),
        ("task", lambda gain: content(task(gain)), (1, 2)),
    ],
)
def test_things_of_one_name_are_told_apart(name, make, values):
    first, again, other = map(make, (values[0], *values))
    require_same_content(Path("run"), first, again)
    require_same_content(Path("run"), {}, other)
    with pytest.raises(ValueError, match=f"another run, whose {name} has the same name"):
        require_same_content(Path("run"), first, other)


def rewrite(run, change):
    """A sound checkpoint of other arrays."""
    saved = checkpoint.open_checkpoint(run)
    items = {item: checkpoint._restore(saved.path, item, None) for item in ("policy", "training")}
    changed = {item: change(arrays) for item, arrays in items.items()}
    metrics = saved.metrics()
    shutil.rmtree(saved.path)
    checkpoint.save_checkpoint(run, saved.description, changed, metrics)


def test_init_is_known_by_its_weights_and_not_by_its_path(run, trained, tmp_path):
    out, settings = tmp_path / "warm", tiny.TRAIN | {"updates": 1}
    train(*tiny.task(), out, init=run, **settings)
    rewrite(
        run,
        lambda arrays: {
            name: -x if "out" in name and "params" in name else x for name, x in arrays.items()
        },
    )
    with pytest.raises(ValueError, match="another run, whose init has the same name"):
        train(*tiny.task(), out, init=run, **settings)
    train(*tiny.task(), out, init=trained, **settings)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda name, x: np.zeros(3, np.float32), "its training lacks 0.weights.critic"),
        (lambda name, x: np.nan * x, "its critic has numbers that are not finite"),
    ],
)
def test_init_with_a_damaged_critic_is_an_error(run, tmp_path, damage, message):
    rewrite(run, lambda old: {k: damage(k, x) if ".critic." in k else x for k, x in old.items()})
    with pytest.raises(ValueError, match=message):
        train(*tiny.task(), tmp_path / "warm", init=run, **tiny.TRAIN)


class Flipped(Pathfinding):
    def window_layers(self, state):
        return super().window_layers(state)[::-1]


class Foggy(Pathfinding):
    observes_as_parent = True

    def observe(self, state, params):
        return super().observe(state, params) * (state.time % 2).astype(jnp.uint8)


class Marks(Landmarks):
    pass


jaxsim.register("Flipped-v0", Flipped)


def test_a_subclass_must_observe_the_same(trained, tmp_path):
    stored = load_policy(STORED / "v1/run")
    for policy in load_policy(trained), stored:
        options = policy.observation_options
        for same in type(task(1)), Foggy:
            require_observation(policy, same(**options))
        for other in Flipped, Marks:
            with pytest.raises(ValueError, match="means something else"):
                require_observation(policy, other(**options))
    with pytest.raises(ValueError, match="init .* in Flipped-v0 means something else"):
        train(*jaxsim.make("Flipped-v0", **tiny.ENV), tmp_path / "warm", init=trained, **tiny.TRAIN)


@pytest.mark.parametrize("is_stored", [True, False])
def test_slots_with_weights_of_their_own_must_keep_their_teams(is_stored):
    env, params = tag()
    teams = slot_teams(env, params)
    assert teams == ("chaser", "chaser", "runner", "runner")
    options, keys = {"num_agents": 4, "chaser_share": 0.5}, {"share": "none"}
    training = Training("Tag-v0", options, 1, 1, keys, None, teams if is_stored else None)
    policy = SimpleNamespace(_training=training)
    require_observation(policy, env, params=params.replace(num_active=3))
    with pytest.raises(ValueError, match="slot 1 are for the team chaser; .* the team runner"):
        require_observation(policy, env, params=params.replace(chaser_share=0.25))


class Mixing(linen.Module):
    """Its gate is shut at first."""

    @linen.compact
    def __call__(self, obs, neighbours=None):
        return obs + self.param("gate", linen.initializers.zeros, ()) * obs.mean(axis=0)


class Unmasked(linen.Module):
    def __call__(self, obs, neighbours):
        return obs + obs[neighbours].sum(axis=1)


def test_a_network_may_read_only_the_agents_that_it_is_meant_to(tmp_path):
    with pytest.raises(ValueError, match="the network mixes its rows"):
        train(*tiny.task(), tmp_path / "run", **tiny.TRAIN, network=Mixing())
    assert not (tmp_path / "run").exists()
    actor = networks.actor((), 2, (("", (3,)),)).clone(neighbours=1)
    require_rows_apart(actor.clone(body=Mixing()))
    with pytest.raises(ValueError, match="mask the slots whose index is -1"):
        require_rows_apart(actor.clone(body=Unmasked()))


def test_a_run_keeps_the_defaults_that_it_began_with(tmp_path, trained):
    def resumed(folder, **keys):
        return with_kept_defaults(table_from({"algorithm": "qmix"} | keys), [folder])

    assert resumed(tmp_path).settings.normalize
    assert resumed(tmp_path).settings.minibatch_size == 512
    assert not resumed(tmp_path, init=trained).settings.normalize
    tables = json.loads((STORED / "v2/qmix/config.json").read_text())
    tables["train"]["normalize"] = False
    for _ in range(2):
        (tmp_path / "config.json").write_text(json.dumps(tables))
        assert resumed(tmp_path, normalize=True).settings.normalize
        table = resumed(tmp_path)
        assert (table.settings.normalize, table.settings.exploration) == (False, (0.02, 0.5))
        assert table.settings.minibatch_size == 2048
        tables = run_config(None, *tag(), table).tables
