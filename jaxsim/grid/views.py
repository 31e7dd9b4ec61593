"""What each agent sees of the map around it."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike, DTypeLike

from jaxsim.grid import packing
from jaxsim.grid.channels import cast, channels_of, joined, spread
from jaxsim.grid.cropping import cropped
from jaxsim.grid.cutting import Frame, Readers
from jaxsim.grid.layer_checks import narrowed, require_layers, require_readers
from jaxsim.grid.layers import Flags, Layer, Padded, Teams, bits_of, dtype_of, is_shared, leaves
from jaxsim.grid.window_table import WindowTable
from jaxsim.inputs.limits import MAX_VIEW_RADIUS
from jaxsim.inputs.values import as_count
from jaxsim.xla.platforms import by_platform


@dataclasses.dataclass(frozen=True, init=False)
class View:
    """The shape of an agent's window. Ahead is up, so the agent is on its cell `(ahead, sides)`.

    Args:
        radius: How many cells it sees in each direction that is not given otherwise.
        ahead: How many rows it sees ahead.
        behind: How many rows it sees behind.
        sides: How many columns it sees on each side.
        round: Whether the cells outside the oval that touches the window's sides read as 0. With a
            radius, those are the cells that are further away than that.
    """

    ahead: int
    behind: int
    sides: int
    round: bool

    def __init__(
        self,
        radius: int | None = None,
        *,
        ahead: int | None = None,
        behind: int | None = None,
        sides: int | None = None,
        round: bool = False,
    ) -> None:
        """Check the shape."""
        for name, given in {"ahead": ahead, "behind": behind, "sides": sides}.items():
            if given is None and radius is None:
                raise ValueError(f"a view needs a radius, or else a value for {name}")
            said = ("radius", radius) if given is None else (name, given)
            vars(self)[name] = as_count(*said, 0, MAX_VIEW_RADIUS)
        vars(self)["round"] = bool(round)

    @property
    def shape(self) -> tuple[int, int]:
        """A window's rows and columns."""
        return self._frame.shape

    @property
    def reach(self) -> int:
        """The most cells that it sees in any direction."""
        return self._frame.reach

    @property
    def _frame(self) -> Frame:
        return Frame(self.ahead, self.behind, self.sides)

    def read(
        self,
        layers: Sequence[Layer],
        positions: Array,
        present: Array,
        headings: Array | None = None,
        dtype: DTypeLike = np.uint8,
    ) -> Array:
        """Build every agent's observation.

        Args:
            layers: What to show, in the order of the channels. All lie on one map.
            positions: The agents' cells, int32 [N, 2].
            present: bool [N]. These agents must be on the map. The others see zeros.
            headings: The way that each faces, as integers [N]: 1 up, 2 down, 3 left or 4 right.
                Each window is turned so that this way is up.
            dtype: That of the result. A number that does not fit becomes the nearest that does.

        Returns:
            [N, C, rows, cols].

        Raises:
            ValueError: The layers lie on different maps, or `dtype` cannot hold a layer's `bits`
                or its floats.
        """
        seen: Array = _read(self, *self._checked(layers, positions, present, headings, dtype))
        return seen

    def channels(
        self,
        layers: Sequence[Layer],
        positions: Array,
        present: Array,
        headings: Array | None = None,
        dtype: DTypeLike = np.uint8,
    ) -> list[Array]:
        """As `read`, but with the channels apart, to be worked on and given to `stack_windows`.

        Args:
            layers: What to show.
            positions: The agents' cells, int32 [N, 2].
            present: bool [N].
            headings: The way that each faces, as integers [N].
            dtype: That of the results.

        Returns:
            C arrays [N, rows, cols].
        """
        return list(_apart(self, *self._checked(layers, positions, present, headings, dtype)))

    def crop(
        self,
        images: Sequence[Sequence[Array]],
        positions: Array,
        present: Array,
        which: ArrayLike = 0,
        scale: ArrayLike = 1.0,
    ) -> Array:
        """Build upright windows of floats with the channels last, faster than a transpose does.

        Args:
            images: K images, such as one for each team. Each is C planes [H, W], at best of uint8.
                Off the map they read as 0.
            positions: The agents' cells, int32 [N, 2].
            present: bool [N]. These agents must be on the map. The others see zeros.
            which: The image that each agent sees, as integers [N] below K.
            scale: A factor for each channel, [C].

        Returns:
            float32 [N, rows, cols, C].

        Raises:
            ValueError: The images are not [K, C, H, W].
        """
        shapes = [[jnp.shape(plane) for plane in image] for image in images]
        if len(set(map(tuple, shapes))) != 1 or [len(each) for each in {*shapes[0]}] != [2]:
            raise ValueError(f"images must be K lists of C planes [H, W], got {shapes!r:.80}")
        readers = require_readers([], self.shape, positions, present, None)
        which = jnp.broadcast_to(jnp.asarray(which, jnp.int32), readers.present.shape)
        scale = jnp.broadcast_to(jnp.asarray(scale, jnp.float32), len(images[0]))
        return cropped(self._frame, self.round, images, which, scale, readers)

    def prepare(self, layer: Layer) -> Layer:
        """Do once the work for a layer that does not change in an episode.

        Args:
            layer: Any layer.

        Returns:
            A layer that reads the same through this view. Keep it in the state.
        """
        require_layers([layer], self.reach, None)
        layer = narrowed(layer)
        match layer.plane:
            case Flags(layer=inner) as flags:
                return layer.replace(plane=flags.replace(layer=self.prepare(inner)))
            case Teams(layers=layers) as teams:
                return layer.replace(plane=teams.replace(layers=tuple(map(self.prepare, layers))))
        if not is_shared(layer) or isinstance(layer.plane, WindowTable | Padded):
            return layer
        prepared: Any = Padded(packing.padded(layer, self.reach), self.reach)
        if dtype_of(layer).kind == "b" and (layer.outside or 0) <= 1:
            prepared = WindowTable.create(packing.padded(layer, 0), self.reach, bool(layer.outside))
        return Layer(prepared, None, layer.opaque, bits_of(layer))

    def _checked(
        self, layers: Sequence[Layer], positions: Any, present: Any, headings: Any, dtype: DTypeLike
    ) -> tuple[np.dtype[Any], list[Layer], Readers]:
        dtype = jax.dtypes.canonicalize_dtype(dtype)
        require_layers(layers, self.reach, dtype)
        return (
            dtype,
            list(map(narrowed, layers)),
            require_readers(layers, self.shape, positions, present, headings),
        )


_compiled = functools.partial(jax.jit, static_argnums=(0, 1), inline=True)


@_compiled
def _read(view: View, dtype: np.dtype[Any], layers: list[Layer], readers: Readers) -> Array:
    channels = functools.partial(channels_of, view._frame, view.round)

    def on_cpu(layers: list[Layer], readers: Readers) -> Array:
        shared = [leaf for layer in layers for leaf in leaves(layer) if is_shared(leaf)]
        stack = joined if packing.has_strips(view._frame, shared, readers) else spread
        return stack(channels(layers, readers, packing.on_cpu), dtype)

    def on_accelerator(layers: list[Layer], readers: Readers) -> Array:
        return spread(channels(layers, readers, packing.on_accelerator), dtype)

    flat = by_platform(layers, readers, cpu=on_cpu, accelerator=on_accelerator)
    return jnp.reshape(flat, (*flat.shape[:2], *view.shape))


@_compiled
def _apart(view: View, dtype: np.dtype[Any], layers: list[Layer], readers: Readers) -> list[Array]:
    def read(shared: Any, layers: list[Layer], readers: Readers) -> list[Array]:
        channels = channels_of(view._frame, view.round, layers, readers, shared)
        return [cast(each.values, dtype).reshape(-1, *view.shape) for each in channels]

    forms = {"cpu": packing.on_cpu, "accelerator": packing.on_accelerator}
    return by_platform(layers, readers, **{p: functools.partial(read, f) for p, f in forms.items()})
