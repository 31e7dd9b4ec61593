"""The work for a reset does not run in a step in which no world ends.

That work is marked where it is traced. Then the marked instructions are counted in the compiled
step, leaving out the loops that may make no turn.
"""

import functools
import re

import jax
import numpy as np
import pytest
from flax import struct
from jax.extend.backend import get_backend
from jaxsim.envs.pathfinding import Pathfinding
from jaxsim.envs.tag import Tag

import jaxsim
from jaxsim import adapters
from jaxsim.policies import ByTeam, Greedy, Lookahead, Pibt, Random, Shielded
from jaxsim.policies.rollout import advance, begin, resolve_policy
from jaxsim.sharding import WorldMapper
from tests.helpers import key

MARK = "work_for_a_reset"


def marked(function):
    @functools.wraps(function)
    def run(*args):
        with jax.named_scope(MARK):
            return function(*args)

    return run


class MarkedPaths(Pathfinding):
    draw, start = marked(Pathfinding.draw), marked(Pathfinding.start)


class MarkedTag(Tag):
    draw, start = marked(Tag.draw), marked(Tag.start)


class Marked(struct.PyTreeNode):
    policy: object

    @marked
    def init(self, *args):
        return self.policy.init(*args)

    def act(self, *args):
        return self.policy.act(*args)


class Surveying(struct.PyTreeNode):
    """Its memory comes from its weights and the params alone, which all worlds share."""

    weights: object

    def init(self, key, state, params):
        return jax.numpy.sort(self.weights * params.density).sum()

    def act(self, key, carry, state, ts, params):
        return carry + 1, jax.numpy.full(ts.active.shape, carry.astype(int) % 5)


def task(kind=MarkedPaths, **options):
    jaxsim.register(f"{kind.__name__}-v0", kind)
    defaults = {"size": 4, "num_agents": 2, "view_radius": 1, "layout": "empty"}
    return jaxsim.make(f"{kind.__name__}-v0", **defaults | options)


def marked_in_every_step(text):
    assert MARK in text
    bodies = dict(re.findall(r"^(ENTRY|%\S+) .*\{\n((?:  .*\n)*)", text, re.M))

    def count(name):
        lines = bodies[name].splitlines()
        certain = (line for line in lines if " while(" not in line or "known_trip_count" in line)
        inner = re.findall(r"(?:calls|body|to_apply)=(%[\w.-]+)", "\n".join(certain))
        work = (line for line in lines if not re.search(r" (constant|broadcast|iota)\(", line))
        return sum(MARK in line for line in work) + sum(map(count, inner))

    return count("ENTRY")


def step_of(batch, policy, params, seeds=0):
    worlds, policy = WorldMapper(batch), resolve_policy(policy)

    def start(key):
        return begin(key, worlds, policy, params)

    def step(key, play, policy, params):
        return advance(key, worlds, policy, params, play)[0]

    keys = jax.random.split(key(), seeds) if seeds else key()
    if seeds:
        start, step = jax.vmap(start), jax.vmap(step, (0, 0, None, None))
    return (
        jax.jit(step).lower(keys, jax.eval_shape(start, keys), policy, params).compile().as_text()
    )


def remembering(obs, memory):
    return np.zeros(len(obs), int), memory


POLICIES = {
    "greedy": Greedy(),
    "pibt": Pibt(),
    "lookahead": Lookahead(window=2, rounds=1),
    "shield": Shielded(Random()),
    "host": jaxsim.host_policy(remembering, memory=lambda n: np.zeros(n)),
}


@pytest.mark.parametrize("policy", POLICIES.values(), ids=POLICIES)
def test_each_policy_in_one_world(policy):
    env, params = task()
    assert marked_in_every_step(step_of(jaxsim.Batch(env, 1), Marked(policy), params)) == 0


@pytest.mark.parametrize(
    ("agents", "worlds", "seeds", "options"),
    [
        (1, 1, 0, {"autoreset": "next_step"}),
        (2, 3, 0, {}),
        (2, 1, 1, {}),
        (2, 2, 0, {"devices": 2}),
    ],
)
def test_each_axis_at_length_one(agents, worlds, seeds, options):
    """A fixed map, like a policy's weights, is the same for every reset."""
    env, params = task(num_agents=agents, walls=np.eye(4, k=2), on_goal="next")
    options = options | {"devices": jax.devices()[:2]} if "devices" in options else options
    batch, policy = jaxsim.Batch(env, worlds, **options), Marked(Surveying(np.arange(9.0)))
    assert marked_in_every_step(step_of(batch, policy, params, seeds)) == 0


def test_a_policy_for_each_team():
    env, params = task(MarkedTag)
    policy = ByTeam([Marked(Surveying(np.arange(9.0))), "random"])
    assert marked_in_every_step(step_of(jaxsim.Batch(env, 1), policy, params)) == 0


def programs_compiled_by(call):
    before = get_backend().live_executables()
    call()
    new = (each for each in get_backend().live_executables() if each not in before)
    texts = (each.hlo_modules()[0].to_string() for each in new)
    return [text for text in texts if MARK in text]


ONE_LEARNER = {"control": "one", "policy": Marked(Surveying(np.arange(9.0)))}


@pytest.mark.parametrize("mode", ["next_step", "same_step"])
def test_a_vector_env_of_one_world(mode):
    env, params = task(walls=np.eye(4, k=2), max_steps=1)
    envs = adapters.to_gymnasium_vector(env, params, 1, autoreset_mode=mode, **ONE_LEARNER)
    envs.reset(seed=0)
    (text,) = programs_compiled_by(lambda: [envs.step([0]) for _ in range(2)])
    assert marked_in_every_step(text) == 0


@pytest.mark.parametrize("lanes", [(), (1,)])
def test_gymnax_in_one_world(lanes):
    pytest.importorskip("gymnax")
    env = adapters.to_gymnax(*task(walls=np.eye(4, k=2)), **ONE_LEARNER)
    reset, step, keys = env.reset, env.step, jax.random.split(key(), lanes)
    if lanes:
        reset, step = jax.vmap(reset), jax.vmap(step)
    lowered = jax.jit(step).lower(keys, jax.eval_shape(reset, keys)[1], np.zeros(lanes, np.int32))
    assert marked_in_every_step(lowered.compile().as_text()) == 0


def test_the_adapters_without_auto_reset_compile_none_into_a_step():
    single, parallel = adapters.to_gymnasium(*task()), adapters.to_pettingzoo(*task(size=5))
    single.reset(seed=0), parallel.reset(seed=0)
    assert programs_compiled_by(lambda: single.step([0, 0])) == []
    assert programs_compiled_by(lambda: parallel.step(dict.fromkeys(parallel.agents, 0))) == []


def test_the_count_finds_a_reset_in_every_step():
    env, params = task()
    assert marked_in_every_step(jax.jit(env.reset).lower(key(), params).compile().as_text()) > 0
