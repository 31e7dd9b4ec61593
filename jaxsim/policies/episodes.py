"""One episode in each world of a batch, and its metrics."""

import dataclasses
import functools
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from jaxsim.batch import Batch
from jaxsim.env import Env
from jaxsim.grid import Outcome
from jaxsim.hosted import is_hosted
from jaxsim.means import Samples
from jaxsim.policies.driver import Driven, OnProgress, drive
from jaxsim.policies.plan_player import Planned, Solver, planning_times
from jaxsim.policies.rollout import Play, advance, begin, resolve_policy
from jaxsim.policy import Policy, PolicyLike
from jaxsim.runtime.devices import devices_for
from jaxsim.runtime.memory import planned_bytes, require_memory
from jaxsim.scenarios import Scenario
from jaxsim.scene import Scene
from jaxsim.sharding import Part, WorldMapper
from jaxsim.xla.keys import fold_in

_SECONDS_TO_SOLVE = 1.0  # for each episode, unless the solver has limits of its own


@dataclasses.dataclass(frozen=True)
class Episodes:
    # [worlds] each: the task's, and the agents' summed rewards as their mean, "return", and their
    # total, "team_return"
    metrics: dict[str, NDArray[Any]]
    agent_steps: int  # of active agents only
    invalid_actions: bool  # the policy chose one that is out of range
    seconds: float  # the set-up and the steps
    setup_seconds: float  # the reset and the policy's `init`, with its tables or plans
    compile_seconds: float
    planned: Sequence[Planned] = ()  # for each world, if whole paths were planned
    counts: dict[str, NDArray[Any]] = dataclasses.field(default_factory=dict)  # `metric_counts`
    agents: Any = None  # [worlds]: the slots in use
    cpu_seconds: float | None = None  # from the reset to the last step


def joined_metrics(played: Iterable[Episodes]) -> dict[str, Samples]:
    groups = [
        {name: Samples(values, each.counts.get(name)) for name, values in each.metrics.items()}
        for each in played
    ]
    return {name: Samples.joined(group[name] for group in groups) for name in groups[0]}


def mean_metrics(played: Iterable[Episodes]) -> dict[str, float | None]:
    return {name: samples.mean for name, samples in joined_metrics(played).items()}


def episode_batch(env: Env[Any, Any], num_worlds: int, policy: Any = None) -> Batch[Any, Any]:
    """A batch for `play_episodes`, on all the devices that can share its worlds and `policy`."""
    devices = devices_for(1 if is_hosted(policy) else num_worlds)
    return Batch(env, num_worlds, autoreset="off", devices=devices if len(devices) > 1 else None)


def play_episodes(
    key: Array,
    batch: Batch[Any, Any],
    policy: PolicyLike | str,
    params: Any,
    on_progress: OnProgress = lambda share: None,
    on_scene: Callable[[Scene], None] | None = None,
) -> Episodes:
    """Play until every world is done. `batch` is an `episode_batch`.

    `on_scene` is given each scene of world 0's episode. It changes no result, and is not timed.
    """
    player = Player.compile(key, batch, policy, params)
    player.require_room()
    return play_compiled(key, player, params, None, on_progress, on_scene)


def _prepared(policy: Any, batch: Batch[Any, Any], params: Any) -> tuple[Policy, Solver | None]:
    solver = None
    if isinstance(policy, Solver):
        policy = solver = policy.within(_SECONDS_TO_SOLVE).replace(_steps=int(params.max_steps))
    return resolve_policy(policy, batch.env), solver


def require_start(batch: Batch[Any, Any], policy: Policy, params: Any) -> None:
    """Let `policy` refuse the task now. Playing reuses the trace."""
    _begin.trace(jax.random.key(0), batch, _prepared(policy, batch, params)[0], params, None, None)


class Player(NamedTuple):
    """The compiled programs with which a policy plays a batch."""

    batch: Batch[Any, Any]
    policy: Policy
    begin: Any
    piece: Any
    compile_seconds: float
    solver: Solver | None  # if it must plan between the two

    @classmethod
    def compile(
        cls,
        key: Array,
        batch: Batch[Any, Any],
        policy: PolicyLike | str,
        params: Any,
        part: Part | None = None,
        scenarios: Scenario | None = None,
    ) -> "Player":
        """World i starts from the `scenarios`' i, if there are any."""
        (policy, solver), started = _prepared(policy, batch, params), time.perf_counter()
        begin = _begin.lower(key, batch, policy, params, part, scenarios).compile()
        piece = _play_piece.lower(key, batch, policy, params, begin.out_info, 0, 0, part).compile()
        return cls(batch, policy, begin, piece, time.perf_counter() - started, solver)

    @property
    def num_bytes(self) -> int:
        """What playing will allocate, with the policy's tables."""
        return max(planned_bytes(each, self.batch.devices) for each in (self.begin, self.piece))

    def require_room(self) -> None:
        what = "one world" if self.batch.num_worlds == 1 else f"{self.batch.num_worlds:,} worlds"
        require_memory(what, self.num_bytes, self.batch.devices)

    def play(
        self,
        key: Array,
        params: Any,
        part: Part | None,
        on_progress: OnProgress,
        watch: Callable[[int, Play], bool] | None = None,
        scenarios: Scenario | None = None,
    ) -> tuple[Driven, list[Planned]]:
        """Until every world is done. `watch` is as for `drive`."""
        (begin_key, steps_key), planned = jax.random.split(key), list[Planned]()

        def start() -> _Tally:
            tally: _Tally = self.begin(begin_key, self.policy, params, part, scenarios)
            if self.solver is None:
                return tally
            seed = int(jax.random.bits(key))
            carry, planned[:] = self.solver.with_plans(seed, tally.play.carry, on_progress)
            return tally._replace(play=tally.play._replace(carry=carry))

        def play_piece(tally: _Tally, step: int, stop: int) -> Any:
            tally = jax.tree.map(_placed_if_empty, tally, self.begin.out_info)
            return self.piece(steps_key, self.policy, params, tally, step, stop, part)

        def is_done(tally: _Tally) -> bool:
            return bool(np.asarray(tally.play.ts.done).all())

        look = None if watch is None else lambda step, tally: watch(step, tally.play)
        return drive(start, play_piece, int(params.max_steps), on_progress, is_done, look), planned


def play_compiled(
    key: Array,
    player: Player,
    params: Any,
    part: Part | None,
    on_progress: OnProgress = lambda share: None,
    on_scene: Callable[[Scene], None] | None = None,
) -> Episodes:
    def show_first_world(step: int, play: Play) -> bool:
        if on_scene is not None:
            on_scene(_first_scene(batch.env, play.state))
        return on_scene is not None and not np.asarray(play.ts.done)[0]

    batch = player.batch
    driven, planned = player.play(key, params, part, on_progress, show_first_world)
    tally, state = driven.last, driven.last.play.state
    total = np.asarray(tally.paid, np.float64).sum(axis=1)
    metrics, counts = jax.device_get(_metrics(batch.env, state))
    metrics["return"] = total / (agents := np.asarray(state.used).sum(axis=1))
    metrics.setdefault("team_return", total)  # a user's task may have its own
    if names := batch.env.team_names:
        teams = np.where(state.used, _teams(batch.env, state), -1)
        for team, name in enumerate(names):
            paid = np.asarray(tally.paid, np.float64).sum(axis=1, where=teams == team)
            members = (teams == team).sum(axis=1)
            metrics.setdefault(f"{name}_return", paid / np.where(members, members, np.nan))
    metrics |= planning_times(planned)
    return Episodes(
        metrics=metrics,
        agent_steps=int(np.asarray(tally.acted).sum(dtype=np.int64)),
        invalid_actions=bool(np.asarray(tally.invalid).any()),
        seconds=driven.seconds,
        setup_seconds=driven.setup_seconds,
        compile_seconds=player.compile_seconds,
        planned=planned,
        counts=counts,
        agents=agents,
        cpu_seconds=driven.cpu_seconds,
    )


def _first_scene(env: Env[Any, Any], states: Any) -> Scene:
    # World 0 lies on the first device, so the others need send nothing.
    local = jax.tree.map(lambda leaf: leaf.addressable_data(0), states)
    return cast("Scene", jax.device_get(_scene_of_first(env, local)))


@functools.partial(jax.jit, static_argnums=0)
def _scene_of_first(env: Env[Any, Any], states: Any) -> Scene:
    return env.scene(jax.tree.map(lambda leaf: leaf[0], states))


def _placed_if_empty(array: Array, expected: Any) -> Any:
    """JAX 0.12 returns an empty array unsharded, and then refuses it as an input."""
    return array if array.size else jax.device_put(array, expected.sharding)


@functools.partial(jax.jit, static_argnums=0)
def _metrics(env: Env[Any, Any], state: Any) -> tuple[dict[str, Array], dict[str, Array]]:
    return jax.vmap(env.metrics)(state), jax.vmap(env.metric_counts)(state)


@functools.partial(jax.jit, static_argnums=0)
def _teams(env: Env[Any, Any], state: Any) -> Array:
    return jax.vmap(env.team_indices)(state)


class _Tally(NamedTuple):
    """The observations in `play` are returned, so they are computed whatever the policy reads."""

    play: Play
    acted: Array  # int32 [worlds, N]
    paid: Array  # float32 [worlds, N]
    invalid: Array  # bool [worlds, N]


@functools.partial(jax.jit, static_argnums=1)
def _begin(
    key: Array,
    batch: Batch[Any, Any],
    policy: Policy,
    params: Any,
    part: Part | None = None,
    scenarios: Scenario | None = None,
) -> _Tally:
    play = begin(key, WorldMapper(batch, part), policy, params, scenarios, differentiable=False)
    zeros = play.ts.reward  # a reset pays nothing, and these lie on the right devices
    return _Tally(play, zeros.astype(jnp.int32), zeros, zeros.astype(bool))


@functools.partial(jax.jit, static_argnums=1, donate_argnums=4)
def _play_piece(
    key: Array,
    batch: Batch[Any, Any],
    policy: Policy,
    params: Any,
    tally: _Tally,
    start: int,
    stop: int,
    part: Part | None = None,
) -> _Tally:
    def one_step(step: Array, tally: _Tally) -> _Tally:
        step_key = fold_in(key, step)
        play, ts, _ = advance(step_key, WorldMapper(batch, part), policy, params, tally.play)
        invalid = tally.invalid | (ts.outcome == Outcome.INVALID)
        return _Tally(play, tally.acted + tally.play.ts.active, tally.paid + ts.reward, invalid)

    return cast("_Tally", lax.fori_loop(start, stop, one_step, tally))
