"""The bytes of a recording, as docs/formats.md describes them. The replay page reads them too."""

import gzip
import io
import math
import re
import zlib
from collections.abc import Iterator
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from jaxsim.files.reading import FileError, FilePath, explaining_failure
from jaxsim.formats.versions import VersionError, Versions
from jaxsim.inputs.limits import MAX_AGENTS, MAX_SIDE, MAX_VIEW_RADIUS

# The parsed header, and the stream of the arrays' bytes that follows it.
_Contents = tuple[dict[str, Any], io.BufferedIOBase]


def _unchanged(contents: _Contents) -> _Contents:
    """Each version adds only optional arrays, which older readers would refuse."""
    return contents


_VERSIONS: Versions[_Contents] = Versions("recording", migrations=(_unchanged,) * 3)
VERSION = _VERSIONS.current
MAX_BYTES = 2**31  # of a recording's arrays, in memory
_MAX_HEADER_BYTES = 2**20
_MAGIC = b"jaxsim recording "

# Each array's dtype and the axes of one frame. The first four are in every recording.
ARRAYS: dict[str, tuple[str, tuple[str | int, ...]]] = {
    "walls": ("|b1", ("H", "W")),
    "positions": ("<i2", ("N", 2)),
    "present": ("|b1", ("N",)),
    "outcome": ("|i1", ("N",)),
    "goals": ("<i2", ("N", 2)),
    "labels": ("<f4", ("N",)),
    "teams": ("|i1", ("N",)),
    "items": ("<i2", ("K", 2)),
    "item_kinds": ("|i1", ("K",)),
    "item_labels": ("<f4", ("K",)),
    "events": ("|i1", ("N", "E")),  # or [N], for one event in a step
    "time": ("<i4", ()),
    "headings": ("|i1", ("N",)),
    "planes": ("|u1", ("P", "H", "W")),
    "counts": ("<f8", ("C",)),
    "idle": ("|b1", ("N",)),
    "assigned": ("<i4", ("N",)),
    "item_numbers": ("<i4", ("K",)),
}
_AXIS_LIMITS = {
    "H": (1, MAX_SIDE),
    "W": (1, MAX_SIDE),
    "N": (1, MAX_AGENTS),
    "K": (0, MAX_AGENTS),
    "P": (0, 15),
    "E": (1, 16),
    "C": (0, 32),
}
_Cells = Annotated[int, msgspec.Meta(ge=0, le=MAX_VIEW_RADIUS)]

# Each array leads with the frames, or with 1 if it never changes. `positions` has every frame.
Arrays = dict[str, NDArray[Any]]


class ForeignFileError(FileError):
    """A file of some other format."""


class Caption(msgspec.Struct, frozen=True):
    """What a recording holds beside its arrays."""

    title: str
    view_radius: _Cells
    team_names: tuple[str, ...]
    item_names: tuple[str, ...]
    event_names: tuple[str, ...] = ()
    label_name: str = ""
    item_label_name: str = ""
    moves: tuple[tuple[int, int], ...] = ()
    collisions: str = ""
    plane_names: tuple[str, ...] = ()
    window: tuple[_Cells, _Cells, _Cells, bool] | None = None
    count_names: tuple[str, ...] = ()
    item_noun: str = ""


class _Entry(msgspec.Struct):
    dtype: str
    shape: tuple[Annotated[int, msgspec.Meta(ge=0, le=MAX_BYTES)], ...]


class _Header(Caption, frozen=True, kw_only=True):
    arrays: dict[str, _Entry]


def _frame_bytes(name: str, shape: tuple[int, ...]) -> int:
    """The memory that one frame of an array takes."""
    return math.prod(shape) * np.dtype(ARRAYS[name][0]).itemsize


def require_room(num_bytes: int) -> None:
    if num_bytes > MAX_BYTES:
        raise ValueError(
            f"the recording would take {num_bytes / 2**30:,.2f} GiB of memory, and the limit is "
            f"{MAX_BYTES / 2**30:g} GiB: record fewer steps or agents"
        )


def require_shapes(shapes: dict[str, tuple[int, ...]]) -> None:
    """Check that the arrays, each with its leading axis, describe one world."""
    needed = list(ARRAYS)[:4]
    if shapes.keys() & {"items", "item_kinds", "item_labels", "item_numbers", "assigned"}:
        needed += ["items", "item_kinds"]
    if missing := [name for name in needed if name not in shapes]:
        raise ValueError(f"it has no {missing[0]}")
    lengths: dict[str | int, int] = {2: 2}
    for name in filter(shapes.__contains__, ARRAYS):
        axes, frame = ARRAYS[name][1], shapes[name][1:]
        if name == "events" and len(frame) < len(axes):
            axes = axes[:1]
        if len(frame) != len(axes) or frame != tuple(map(lengths.setdefault, axes, frame)):
            wanted = ", ".join(str(lengths.get(axis, axis)) for axis in axes)
            raise ValueError(f"{name} must have shape [{wanted}] in each frame, got {list(frame)}")
    for axis, (low, high) in _AXIS_LIMITS.items():
        if not low <= lengths.get(axis, low) <= high:
            raise ValueError(f"{axis} must be from {low} to {high:,}, got {lengths[axis]:,}")
    frames = shapes["positions"][0]
    for name, shape in shapes.items():
        if shape[0] not in (1, frames) or not frames:
            raise ValueError(f"{name} has {shape[0]:,} frames, and positions has {frames:,}")
    require_room(sum(shape[0] * _frame_bytes(name, shape[1:]) for name, shape in shapes.items()))


def encode(caption: Caption, arrays: Arrays) -> Iterator[bytes]:
    """The pieces of a file. All but the first are one gzip stream."""
    entries = {name: _Entry(array.dtype.str, array.shape) for name, array in arrays.items()}
    header = msgspec.json.encode(_Header(**msgspec.structs.asdict(caption), arrays=entries))
    if len(header) >= _MAX_HEADER_BYTES:
        raise ValueError("a recording's title and names must take less than 1 MiB")
    yield b"%s%d\n" % (_MAGIC, VERSION)
    # The differences are zeros with a little noise, where a search for longer matches only costs.
    packer = zlib.compressobj(wbits=31, strategy=zlib.Z_RLE)
    yield packer.compress(header + b"\n")
    for array in arrays.values():
        before: Any = 0
        for frame in array:
            planes = frame.ravel().view(np.uint8).reshape(-1, array.itemsize).T
            yield packer.compress((planes - before).tobytes())
            before = planes
    yield packer.flush()


def is_recording(path: FilePath) -> bool:
    with explaining_failure(path), open(path, "rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


def read_recording(path: FilePath) -> tuple[Caption, Arrays]:
    """The contents of a file, whose shapes are checked but not its values."""
    try:
        with open(path, "rb") as file:
            version = _read_version(path, file.readline(64))
            return _decode(gzip.GzipFile(fileobj=file), version)
    except FileError:
        raise
    except VersionError as error:
        raise FileError(path, None, str(error)) from None
    except EOFError:
        raise FileError(path, None, "the recording is cut short") from None
    except (gzip.BadGzipFile, zlib.error, msgspec.DecodeError, ValueError, RecursionError) as error:
        raise FileError(path, None, f"the recording is damaged: {error}") from None
    except OSError as error:
        raise FileError(path, None, f"cannot be read: {error.strerror}") from error


def _read_version(path: FilePath, line: bytes) -> int:
    if not line:
        raise FileError(path, None, "the file is empty")
    if _MAGIC.startswith(line) or re.fullmatch(_MAGIC + rb"\d{1,9}", line):
        raise EOFError
    if not line.startswith(_MAGIC):
        raise ForeignFileError(path, None, "this is not a jaxsim recording")
    if not (found := re.fullmatch(rb"(\d+)\n", line.removeprefix(_MAGIC))):
        raise ValueError(f"its first line is {line!r}")
    return _VERSIONS.require(int(found[1]))


def _decode(stream: io.BufferedIOBase, version: int) -> tuple[Caption, Arrays]:
    if not (line := stream.readline(_MAX_HEADER_BYTES)):
        raise EOFError
    parsed, stream = _VERSIONS.upgrade((msgspec.json.decode(line, type=dict), stream), version)
    header = msgspec.convert(parsed, _Header)
    for name, entry in header.arrays.items():
        if name not in ARRAYS or entry.dtype != ARRAYS[name][0]:
            raise ValueError(f"it has an unknown array, {name!r:.40} of {entry.dtype!r:.40}")
    require_shapes({name: entry.shape for name, entry in header.arrays.items()})
    arrays = {name: _read_array(stream, entry) for name, entry in header.arrays.items()}
    # Reading past the last array is also what makes gzip compare its checksum.
    if stream.read(1):
        raise ValueError("it goes on after its last array")
    return Caption(*msgspec.structs.astuple(header)[:-1]), arrays


def _read_array(stream: io.BufferedIOBase, entry: _Entry) -> NDArray[Any]:
    width, count = np.dtype(entry.dtype).itemsize, math.prod(entry.shape[1:])
    frames = np.empty((entry.shape[0], count, width), np.uint8)
    planes = np.zeros((width, count), np.uint8)
    for frame in frames:
        if len(data := stream.read(planes.size)) < planes.size:
            raise EOFError
        planes += np.frombuffer(data, np.uint8).reshape(planes.shape)
        frame[...] = planes.T
    return (frames != 0 if entry.dtype == "|b1" else frames.view(entry.dtype)).reshape(entry.shape)
