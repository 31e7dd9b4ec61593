"""A checkpoint: a folder with a description in JSON, arrays written by orbax, and checksums."""

import dataclasses
import functools
import hashlib
import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import orbax.checkpoint as ocp  # type: ignore[import-untyped]
from msgspec import DecodeError, Struct, convert, json, structs

from jaxsim.files.reading import FileError
from jaxsim.formats.checkpoint_v1 import Arrays, source_arrays
from jaxsim.formats.table_sources import is_source, sources_to_tables, tables_to_sources
from jaxsim.formats.versions import VersionError, Versions

_DESCRIPTION, _CHECKSUMS, _METRICS = "checkpoint.json", "checksums.json", "metrics.jsonl"
_SCRATCH = ".checkpoint.part"


class _Contents(NamedTuple):
    """What a migration takes. Arrays are read only on demand, since a policy needs few of them."""

    description: dict[str, Any]
    read: Callable[[str, Any], Arrays]  # from an item and its template, to its arrays by name


def _with_sources_for_tables(old: _Contents) -> _Contents:
    def read(item: str, template: Any) -> Arrays:
        arrays = old.read(item, template)
        for path, node in jax.tree.leaves_with_path(template, is_leaf=is_source):
            if is_source(node):
                arrays |= source_arrays(arrays, leaf_name(path), node)
        return arrays

    return old._replace(read=read)


def _with_exact_sums_of_orders(old: _Contents) -> _Contents:
    """A state with orders had its sums of steps as floats, and no seed for the orders."""

    def read(item: str, template: Any) -> Arrays:
        arrays = old.read(item, template)
        for name in [name for name in arrays if name.endswith(".totals.waiting_steps")]:
            state = name.removesuffix(".totals.waiting_steps")
            kinds = "waiting", "service", "idle"
            floats = [arrays[f"{state}.totals.{kind}_steps"] for kind in kinds]
            sums = np.stack([*floats, 0 * floats[0]], axis=-1).astype(np.uint64)
            arrays[f"{state}.totals.steps"] = np.stack([sums >> 32, sums], -1).astype(np.uint32)
            seeds = np.random.default_rng(0).integers(2**30, size=(*floats[0].shape, 2))
            arrays[f"{state}.seed"] = seeds.astype(np.uint32)
        return arrays

    return old._replace(read=read)


_VERSIONS = Versions("checkpoint", (_with_sources_for_tables, _with_exact_sums_of_orders))
VERSION = _VERSIONS.current


class _Versioned(Struct):
    version: int


class Description(_Versioned):
    update: int
    config: dict[str, dict[str, Any]]  # the tables "env" and "train", with defaults filled in
    observation: dict[str, tuple[int, ...]]  # the shape of each part, for one agent
    actions: int
    teams: tuple[str, ...] = ()
    observers: tuple[str, ...] | None = None  # the classes that made the observations
    slot_teams: tuple[str, ...] | None = None  # if each slot has weights of its own


class MissingArray(FileError):
    """A sound checkpoint holds other arrays than were asked for."""


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    """One whose files have been checked."""

    path: Path
    description: Description

    def metrics(self) -> bytes:
        return (self.path / _METRICS).read_bytes()

    def read(self, item: str, template: Any) -> Any:
        """The pytree that was saved as `item`. It must have the shapes and dtypes of `template`."""
        sources = jax.eval_shape(tables_to_sources, template)
        stored = _contents(self.path).read(item, sources)

        def fill(path: Any, like: Any) -> Any:
            if like.size == 0:
                return np.zeros(like.shape, like.dtype)
            name, wanted = leaf_name(path), jax.eval_shape(_without_keys, like)
            array = stored.get(name)
            if array is None or (array.shape, array.dtype) != (wanted.shape, wanted.dtype):
                cause = f"its {item} lacks {name} as {wanted.dtype} {list(wanted.shape)}"
                cause += "; the task or jaxsim has changed since"
                raise MissingArray(self.path, None, cause)
            return jax.random.wrap_key_data(jnp.asarray(array)) if _is_key(like) else array

        filled = jax.tree.map_with_path(fill, sources)
        try:
            return sources_to_tables(filled, template)
        except ValueError as error:
            raise FileError(self.path, None, str(error)) from error


def leaf_name(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator=".")


def checkpoint_path(run: Path, update: int) -> Path:
    return run / f"checkpoint-{update:06}"


def checkpoints_in(run: Path) -> list[Path]:
    """Oldest first."""
    found = [path for path in run.iterdir() if re.fullmatch(r"checkpoint-[0-9]+", path.name)]
    return sorted(found, key=lambda path: int(path.name.partition("-")[2]))


def save_checkpoint(
    run: Path, description: Description, items: dict[str, Any], metrics: bytes, keep: int = 2
) -> None:
    """Add a checkpoint to the folder `run`, whole or not at all.

    The `keep` newest stay. So do those of `keep_every`, and any that finished the run.
    """
    description = structs.replace(description, version=VERSION)
    scratch = run.resolve() / _SCRATCH
    try:
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        for item, tree in items.items():
            tree = tables_to_sources(tree)
            # orbax refuses empty arrays, and there is nothing in them to keep.
            leaves = [(path, leaf) for path, leaf in jax.tree.leaves_with_path(tree) if leaf.size]
            arrays = {leaf_name(path): np.asarray(_without_keys(leaf)) for path, leaf in leaves}
            ocp.PyTreeCheckpointer().save(scratch / item, arrays)
        # orbax needs only that these exist, and writes the user's absolute path into them.
        for marker in scratch.glob("*/commit_success.txt"):
            marker.write_bytes(b"")
        (scratch / _METRICS).write_bytes(metrics)
        (scratch / _DESCRIPTION).write_bytes(json.format(json.encode(description)))
        checksums = {name: _checksum(path) for name, path in _files(scratch).items()}
        (scratch / _CHECKSUMS).write_bytes(json.format(json.encode(checksums)))
        for path in _files(scratch).values():
            with path.open("ab") as file:
                os.fsync(file.fileno())
        scratch.rename(checkpoint_path(run, description.update))
        for old in checkpoints_in(run)[:-keep]:
            if not _is_kept(old):
                # Renamed first, so that a kill cannot leave half a checkpoint under its name.
                shutil.rmtree(old.rename(scratch))
    except (OSError, ValueError) as error:  # orbax reports a full disk as a ValueError
        raise FileError(run, None, f"cannot write a checkpoint: {error!s:.200}") from error


def open_checkpoint(path: Path) -> Checkpoint:
    """From a checkpoint's folder, or from a run's, which stands for its newest checkpoint."""
    try:
        path = [path, *checkpoints_in(path)][-1]
        files = _files(path) if {_DESCRIPTION, _CHECKSUMS} & set(os.listdir(path)) else {}
        if not files:
            raise FileError(path, None, "this folder is no checkpoint, and holds none")
        _VERSIONS.require(_decode(path, _DESCRIPTION, _Versioned).version)
        for name, checksum in _decode(path, _CHECKSUMS, dict[str, str]).items():
            if name not in files or _checksum(files[name]) != checksum:
                raise _damaged(path, f"{name} {'has changed' if name in files else 'is missing'}")
        return Checkpoint(path, _description(path))
    except VersionError as error:
        raise FileError(path, None, str(error)) from None
    except OSError as error:
        raise FileError(path, None, f"cannot be read as a checkpoint: {error.strerror}") from error


def _contents(folder: Path) -> _Contents:
    """As the current version has them."""
    stored = _Contents(_decode(folder, _DESCRIPTION, dict), functools.partial(_restore, folder))
    return _VERSIONS.upgrade(stored, _decode(folder, _DESCRIPTION, _Versioned).version)


def _description(folder: Path) -> Description:
    try:
        return convert(_contents(folder).description, Description)
    except DecodeError as error:
        raise _damaged(folder, f"{_DESCRIPTION} cannot be parsed ({error})") from None


def _restore(folder: Path, item: str, template: Any) -> Arrays:
    try:
        return dict(ocp.PyTreeCheckpointer().restore((folder / item).resolve()))
    except (OSError, ValueError, KeyError) as error:
        raise _damaged(folder, f"orbax cannot read {item}: {error!s:.200}") from error


def _is_kept(folder: Path) -> bool:
    try:
        description = _description(folder)
    except ValueError:
        return False
    train = description.config.get("train", {})
    is_due = train.get("keep_every") and description.update % train["keep_every"] == 0
    return bool(is_due or description.update == train.get("updates"))


def _decode(folder: Path, name: str, kind: Any) -> Any:
    try:
        return json.decode((folder / name).read_bytes(), type=kind)
    except FileNotFoundError:
        raise _damaged(folder, f"{name} is missing") from None
    except (DecodeError, UnicodeDecodeError) as error:
        raise _damaged(folder, f"{name} cannot be parsed ({error})") from None


def _damaged(path: Path, cause: str) -> FileError:
    others = checkpoints_in(path.parent)
    earlier = others[: others.index(path)] if path in others else []
    advice = f". Move it away to go on from {earlier[-1].name}" if earlier else ""
    return FileError(path, None, f"the checkpoint is damaged: {cause}{advice}")


def _files(folder: Path) -> dict[str, Path]:
    paths = sorted(filter(Path.is_file, folder.rglob("*")))
    return {path.relative_to(folder).as_posix(): path for path in paths}


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_key(leaf: Any) -> bool:
    return bool(jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key))


def _without_keys(leaf: Any) -> Any:
    return jax.random.key_data(leaf) if _is_key(leaf) else leaf
