"""The protocol by which agents choose actions, and ways to fit plain code to it."""

import dataclasses
import inspect
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Protocol

import jax
from flax import struct
from jax import Array

from jaxsim.hosted import HostPolicy, Signature, as_memory
from jaxsim.state import TimeStep
from jaxsim.task_base.arguments import observation_options_of


class Policy(Protocol):
    """The protocol of a policy, which chooses the actions of all agents in one world.

    Any object with these two methods in pure JAX is a policy. Make it a pytree to change its
    weights without compiling again.

    A policy may also have the attribute `observation_options`: a dict of the options of `make`
    that give the observation it needs, such as `{"observation": "window", "view_radius": 3}`.
    The commands, `evaluate` and `sweep` use them where a config is silent. Playing the policy in
    an env that shows it something else raises `ValueError`.
    """

    def init(self, key: Array, state: Any, params: Any) -> Any:
        """Create the policy's memory. This is called at the start of every episode.

        Args:
            key: A JAX random key.
            state: The world's first state.
            params: The env's params.

        Returns:
            The carry, which is any pytree: a recurrent state, a planner's tables, or `()`.
        """

    def act(
        self, key: Array, carry: Any, state: Any, ts: TimeStep, params: Any
    ) -> tuple[Any, Array]:
        """Choose one step's actions.

        Args:
            key: A JAX random key.
            carry: What `init` or the last `act` returned.
            state: The world's state, which a centralized planner may read.
            ts: The last time step, with the agents' observations and action masks.
            params: The env's params.

        Returns:
            The next carry, and the actions as integers [N].
        """


PolicyLike = Policy | Callable[[Array, Any], Array]


class Stateless(struct.PyTreeNode):
    """A base for policies that carry nothing."""

    if TYPE_CHECKING:  # flax leaves a constructor with no fields untyped

        def __init__(self) -> None: ...

    def init(self, key: Array, state: Any, params: Any) -> tuple[()]:
        return ()


class _Function(Stateless):
    _declared: tuple[tuple[str, Any], ...] = struct.field(pytree_node=False)
    function: Callable[[Array, Any], Array]

    @property
    def observation_options(self) -> dict[str, Any]:
        return dict(self._declared)

    def act(
        self, key: Array, carry: Any, state: Any, ts: TimeStep, params: Any
    ) -> tuple[Any, Array]:
        return carry, self.function(key, ts.obs)


def host_policy(
    function: Callable[..., Any],
    *,
    observation_options: Mapping[str, Any] | None = None,
    batched: bool = False,
    scores: bool = False,
    memory: Any = None,
) -> Policy:
    """Wrap plain Python, such as NumPy code or a PyTorch network, as a policy.

    Args:
        function: `f(obs)` or `f(key, obs)`, which returns integers [N]. `obs` is one world's
            observations [N, ...]. `key` is a uint32 array that seeds `np.random.default_rng`.
        observation_options: The options of `make` that give the observation it needs, as `Policy`
            describes. By default, the function's own attribute of that name, if it has one.
        batched: Whether one call serves all worlds. All that it takes and gives then leads with an
            axis of worlds, `key` too. Otherwise it is called for each world in turn.
        scores: Whether it returns a score for each action, [N, A]. An agent takes the allowed
            action with the highest, and a shield gets the whole ranking.
        memory: One world's memory at the start of each episode: arrays in any pytree, or a function
            that makes them from the number N of agent slots. `function` then takes the memory as
            its last argument, and returns the pair `(actions, memory)`.

    Returns:
        A policy that works wherever one in JAX does.
    """
    declared = observation_options_of(function) | dict(observation_options or {})
    arguments = ("obs",) if memory is None else ("obs", "memory")
    takes_key = _takes(function, "key", *arguments) and not _skips_key(function, *arguments)
    if not (takes_key or _takes(function, *arguments)):
        raise ValueError(f"host_policy needs f({', '.join(arguments)}), got {function!r:.60}")
    signature = Signature(takes_key, bool(batched), bool(scores))
    blank = jax.tree_util.Partial(memory) if callable(memory) else as_memory(memory)
    return HostPolicy(function, signature, tuple(declared.items()), blank)


def _takes(function: Callable[..., Any], *arguments: str) -> bool:
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError:
        return False
    return True


def _skips_key(function: Callable[..., Any], *arguments: str) -> bool:
    """Whether it could take a key before `arguments` only by losing a default, as `f(obs, n=1)`."""
    if not _takes(function, *arguments):
        return False
    first = next(iter(inspect.signature(function).parameters.values()))
    is_open = first.kind is first.VAR_POSITIONAL
    return not is_open and not any(word in first.name.lower() for word in ("key", "rng", "seed"))


@jax.tree_util.register_static
class _Opaque:
    """Carries an object that is no pytree through `jit`."""

    def __init__(self, inner: Any) -> None:
        # Holding `inner` keeps its id from passing to another object while a cache has this one.
        self._inner, self.init, self.act = inner, inner.init, inner.act
        self.observation_options = observation_options_of(inner)
        if hasattr(inner, "score"):
            self.score = inner.score
        # A mutable object is traced anew each time, or edits to it would go unseen.
        frozen = dataclasses.is_dataclass(inner) and inner.__dataclass_params__.frozen  # type: ignore[union-attr]
        self._identity = id(inner) if frozen else object()

    @property
    def _content(self) -> Any:
        return self._inner

    def __hash__(self) -> int:
        return hash(self._identity)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Opaque) and self._identity == other._identity


def as_policy(policy: PolicyLike) -> Policy:
    """A policy that is a pytree, and so can be an argument of a compiled function."""
    opaque = jax.tree_util.treedef_is_leaf(jax.tree.structure(policy)) and jax.tree.leaves(policy)
    if hasattr(policy, "init") and hasattr(policy, "act"):
        init = policy.init
        if inspect.isclass(policy) and not _takes(init, "key", "state", "params"):
            raise ValueError(f"{policy.__name__} is a class; give an instance of it")
        return _Opaque(policy) if opaque else policy
    is_misread = inspect.isfunction(policy) and (
        not _takes(policy, "key", "obs") or _skips_key(policy, "obs")
    )
    if not callable(policy) or is_misread:
        raise ValueError(f"a policy needs init and act, or to be f(key, obs); got {policy!r:.60}")
    declared = tuple(observation_options_of(policy).items())
    if opaque and not inspect.isfunction(policy):
        # An object's `__call__` may read attributes that change, as above.
        return _Function(declared, jax.tree_util.Partial(lambda key, obs: policy(key, obs)))
    return _Function(declared, jax.tree_util.Partial(policy) if opaque else policy)
