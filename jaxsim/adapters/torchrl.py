"""Many worlds as one TorchRL env, whose tensors lie in the memory that JAX has written."""

import functools
from types import SimpleNamespace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import torch
from gymnasium import spaces
from jax import Array
from tensordict import TensorDict, TensorDictBase
from torchrl.data import Bounded, Categorical, Composite, Unbounded
from torchrl.envs import EnvBase

from jaxsim.adapters.controlled import View
from jaxsim.adapters.groups import Grouping, make_grouping
from jaxsim.adapters.spaces import convert_space
from jaxsim.adapters.stateful_batch import NotRunning, _require_unforked
from jaxsim.adapters.transfer import Parcel, Shared, Stacks, pack, shared, stack, unpack, writable
from jaxsim.batch import Batch
from jaxsim.inputs.values import as_count
from jaxsim.runtime.memory import call_if_it_fits
from jaxsim.state import TimeStep
from jaxsim.xla.keys import fold_in, split
from jaxsim.xla.restart import restart_where


class _Plan(NamedTuple):
    """What a compiled call depends on, apart from the params."""

    batch: Batch[Any, Any]
    grouping: Grouping


class _Clock(NamedTuple):
    """What keys follow from. So it does not matter whether a reset shares a call with its step."""

    seed_low: Any  # each a number below 2^32, or a uint32 []
    seed_high: Any
    steps: Any = 0
    resets: Any = 0

    def step_key(self) -> Array:
        return fold_in(fold_in(self._root(), 0), self.steps)

    def reset_key(self) -> Array:
        return fold_in(fold_in(self._root(), 1), self.resets)

    def _root(self) -> Array:
        words = jnp.stack([self.seed_low, self.seed_high])
        return jnp.asarray(jax.random.wrap_key_data(words, impl="threefry2x32"))


class TorchRlEnv(EnvBase):
    def __init__(self, view: View, num_envs: int, global_state: bool) -> None:
        _require_unforked()
        batch = Batch(view.env, as_count("num_envs", num_envs, 1), autoreset="off")
        grouping = make_grouping(view.env, view.params, global_state)
        home = torch.from_dlpack(jnp.zeros(1)).device
        super().__init__(device=home, batch_size=(batch.num_worlds,))
        self._view, self._home, self._worlds = view, home, batch.num_worlds
        self._plan, self._params = shared(_Plan(batch, grouping)), pack(view.params)
        self._states: Parcel | None = None
        self._clock: _Clock | None = None  # made late, so that copies do not share it
        self.group_map = {g.name: [f"agent_{slot}" for slot in g.slots] for g in grouping.groups}
        self._set_specs()

    def step_and_maybe_reset(
        self, tensordict: TensorDictBase
    ) -> tuple[TensorDictBase, TensorDictBase]:
        """In one call. TorchRL would take several steps' time to merge the resets in."""
        if "next" in tensordict or tensordict.device != self.device:
            both: tuple[TensorDictBase, TensorDictBase] = super().step_and_maybe_reset(tensordict)
            return both
        self._assert_tensordict_shape(tensordict)
        stepped, following = self._advance(tensordict, restart=True)
        self._tick(resets=int(stepped.get("done").any()))
        # What the policy or a collector has added goes on to the next step.
        groups = ((tensordict.get(group), following.get(group)) for group in self.group_map)
        for old, new in (tensordict, following), *groups:
            if others := {*old.keys()} - {*new.keys(), "action", "reward", "_reset", "_step"}:
                new.update(old.select(*others).copy())
        return tensordict.set("next", stepped), following

    def _step(self, tensordict: TensorDictBase) -> TensorDictBase:
        return self._advance(tensordict, restart=False)[0]

    def _reset(
        self, tensordict: TensorDictBase | None = None, seed: int | None = None
    ) -> TensorDictBase:
        _require_unforked()
        for group in self.group_map:
            if tensordict is not None and tensordict.get((group, "_reset"), None) is not None:
                raise ValueError(f'only worlds can be reset: move "_reset" out of {group!r}')
        mask = self._worlds_in(tensordict, "_reset")
        before = None if mask is None else self._running()
        if seed is not None:
            self._set_seed(seed)
        args = self._plan.value, self._params, self._tick(resets=1), before, mask
        if self._states is None:
            self._states, shown = call_if_it_fits(f"{self._worlds:,} worlds", None, _reset, *args)
        else:
            self._states, shown = _reset(*args)
        return self._tensordicts(shown)[0]

    def _set_seed(self, seed: int | None) -> None:
        if seed is not None and not (isinstance(seed, int | np.integer) and seed >= 0):
            raise ValueError(f"seed must be a whole number of at least 0, got {seed!r}")
        self._clock = _Clock(*np.random.SeedSequence(seed).generate_state(2).tolist())

    def _tick(self, steps: int = 0, resets: int = 0) -> np.ndarray:
        """Count a call, and give the words of the `_Clock`."""
        if self._clock is None:
            self._set_seed(None)
        assert self._clock is not None
        low, high, all_steps, all_resets = self._clock
        self._clock = _Clock(low, high, (all_steps + steps) % 2**32, (all_resets + resets) % 2**32)
        return np.array(self._clock, np.uint32)

    def _advance(self, tensordict: TensorDictBase, restart: bool) -> list[TensorDictBase]:
        before, moving = self._running(), self._worlds_in(tensordict, "_step")
        actions = tuple(self._actions_of(group, tensordict) for group in self.group_map)
        # The call consumes the old states. If it is interrupted, there are none to go on from.
        self._states, args = None, (self._params, self._tick(steps=1), before, actions, moving)
        self._states, shown = _step(self._plan, restart, *args)
        return self._tensordicts(shown)

    def _running(self) -> Parcel:
        if self._states is None:
            raise NotRunning("call reset() first: no episode is running")
        return self._states

    def _actions_of(self, group: str, tensordict: TensorDictBase) -> Any:
        """int32 [worlds, n]"""
        actions = tensordict.get((group, "action"), None)
        if actions is None:
            raise ValueError(f"there are no actions under the key {(group, 'action')}")
        shape, count = (self._worlds, len(self.group_map[group])), self._view.env.num_actions
        # Only actions that will be refused need come to the host.
        is_plain = actions.shape == shape and actions.dtype in (torch.int64, torch.int32)
        if not (is_plain and all(0 <= int(bound) < count for bound in actions.aminmax())):
            return self._view.checked(actions.numpy(force=True), shape)
        return self._array(actions.int())

    def _worlds_in(self, tensordict: TensorDictBase | None, key: str) -> Any:
        """bool [worlds], from one of TorchRL's masks, if it is there."""
        mask = None if tensordict is None else tensordict.get(key, None)
        if mask is None:
            return None
        if mask.dtype != torch.bool or mask.numel() != self._worlds:
            wanted, found = (self._worlds, 1), f"{mask.dtype} of shape {tuple(mask.shape)}"
            raise ValueError(f"{key} must be bool of shape {wanted}, got {found}")
        return self._array(mask.reshape(-1))

    def _array(self, tensor: torch.Tensor) -> Any:
        """A view of the tensor. NumPy's is far quicker to make than JAX's."""
        tensor = tensor.to(self._home)
        return tensor.numpy() if tensor.is_cpu else jnp.from_dlpack(tensor.contiguous())

    def _tensordicts(self, shown: Stacks) -> list[TensorDictBase]:
        """Each output of a call has a buffer of its own, which JAX never touches again."""

        def convert(node: dict[str, Any], rows: tuple[int, ...]) -> TensorDictBase:
            for name, part in node.items():
                if type(part) is dict:
                    node[name] = convert(part, self._rows(name, rows))
            return TensorDict(node, rows, device=self.device)

        view = _through_numpy if self._home.type == "cpu" else torch.from_dlpack
        trees, strays = shown.tree(view, torch.unbind)
        if strays:
            self._states = None
            raise ValueError(
                "an agent has begun in a team that its slot was never seen to play in, so no group "
                "has a row for it. Give the task scenarios, all of which are tried beforehand"
            )
        return [convert(tree, (self._worlds,)) for tree in trees]

    def _rows(self, name: str, outer: tuple[int, ...]) -> tuple[int, ...]:
        """The batch size of the entry `name`, within one whose batch size is `outer`."""
        is_group = len(outer) == 1 and name in self.group_map
        return (*outer, len(self.group_map[name])) if is_group else outer

    def _set_specs(self) -> None:
        def spec_of(node: Any, rows: tuple[int, ...]) -> Any:
            if isinstance(node, dict):
                parts = {name: spec_of(part, self._rows(name, rows)) for name, part in node.items()}
                return Composite(parts, shape=rows)
            dtype = getattr(torch, node.dtype.name)
            if dtype is torch.bool:
                return Categorical(2, node.shape, dtype=dtype)
            return Unbounded(node.shape, dtype=dtype)

        env, worlds, clock = self._view.env, (self._worlds,), np.zeros(4, np.uint32)
        _, shown = _reset.eval_shape(self._plan.value, self._params, clock, None, None)
        (shapes,), _ = jax.eval_shape(lambda shown: shown.tree(jnp.asarray, list), shown)
        seen = spec_of(shapes, worlds)
        if "state" in shapes:
            seen["state"] = _space_spec(env.global_space, worlds)
        actions, rewards = Composite(shape=worlds), Composite(shape=worlds)
        # The agents' flags stay among the observations. In the done spec, one agent that has ended
        # would make a collector begin a new trajectory at every step.
        endings = seen.separates("done", "terminated", "truncated")
        for group in self.group_map:
            rows = self._rows(group, worlds)
            seen[group, "observation"] = _space_spec(env.observation_space, rows)
            actions[group] = Composite(action=Categorical(env.num_actions, rows), shape=rows)
            reward = Unbounded((*rows, 1), dtype=torch.float32)
            rewards[group] = Composite(reward=reward, shape=rows)
        self.full_observation_spec, self.full_done_spec = seen, endings
        self.full_action_spec, self.full_reward_spec = actions, rewards


def _through_numpy(array: Array) -> torch.Tensor:
    """A view, made in half of DLPack's time. But PyTorch does not know NumPy's bfloat16."""
    host = np.asarray(array)
    return torch.from_dlpack(array) if host.dtype.kind == "V" else torch.from_numpy(writable(host))


def _space_spec(space: spaces.Space[Any], rows: tuple[int, ...]) -> Any:
    def box(low: np.ndarray, high: np.ndarray, shape: tuple[int, ...], dtype: Any) -> Any:
        return Bounded(
            torch.tensor(low), torch.tensor(high), shape, dtype=getattr(torch, dtype.name)
        )

    library = SimpleNamespace(
        Box=box,
        Discrete=functools.partial(Categorical, dtype=torch.int32),
        Dict=Composite,
        Tuple=lambda parts: Composite({str(index): part for index, part in enumerate(parts)}),
    )
    spec = convert_space(space, library)
    return spec.expand(*rows, *spec.shape)


@functools.partial(jax.jit, static_argnums=0)
def _reset(
    plan: _Plan, packed_params: Parcel, words: Array, before: Parcel | None, mask: Array | None
) -> tuple[Parcel, Stacks]:
    """Start all worlds, or those in `mask`. Give their states, and what all of them show."""
    (batch, grouping), params = plan, unpack(packed_params)
    key = _Clock(*words).reset_key()
    if before is None:
        states, ts = batch.reset(key, params)
    else:
        states, ts = batch.reset_where(key, unpack(before), mask, params)
    shown = jax.vmap(grouping.shown, (0, 0, None))(states, ts, params)
    return pack(states), stack(([shown], _any_strays(grouping, states)))


@functools.partial(jax.jit, static_argnums=1, donate_argnums=4)
def _step(
    plan: Shared[_Plan],
    restart: bool,
    packed_params: Parcel,
    words: Array,
    packed_states: Parcel,
    actions: tuple[Array, ...],
    moving: Array | None,
) -> tuple[Parcel, Stacks]:
    """The next states, what the step shows, and with `restart` what the resets after it show."""
    (batch, grouping), params, before = plan.value, unpack(packed_params), unpack(packed_states)
    clock, env = _Clock(*words), batch.env
    joint = jax.vmap(grouping.joint_actions)(before, actions)
    ts: TimeStep
    states, ts = batch.step(clock.step_key(), before, joint, params)
    reward = ts.reward
    if moving is not None:
        moved_or = functools.partial(jax.vmap(jnp.where), moving)
        states, reward = jax.tree.map(moved_or, (states, reward), (before, jnp.zeros_like(reward)))
        ts = jax.vmap(env._timestep, (0, None))(states, params)
    shown = jax.vmap(grouping.shown, (0, 0, None))(states, ts, params)
    stepped = jax.vmap(grouping.paid)(shown, states, reward)
    if not restart:
        return pack(states), stack(([stepped], None))

    def start(inputs: tuple[Any, Array]) -> tuple[Any, Any]:
        params, key = inputs
        state, ts = env.reset(key, params)
        return state, grouping.shown(state, ts, params)

    keys = split(clock._replace(resets=clock.resets + 1).reset_key(), batch.num_worlds)
    inputs = jax.tree.map(lambda leaf: jnp.asarray(leaf)[None], params), keys
    states, shown = restart_where(ts.done, start, inputs, (states, shown))
    return pack(states), stack(([stepped, shown], _any_strays(grouping, states)))


def _any_strays(grouping: Grouping, states: Any) -> Array | None:
    return jax.vmap(grouping.has_strays)(states).any() if grouping.env.team_names else None
