"""Experiments in TOML: a version, an `[env]` table, and a table for each command that needs one."""

import contextlib
import dataclasses
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import jax
import msgspec

from jaxsim.files.reading import FileError, FilePath, read_text
from jaxsim.formats.versions import VersionError, Versions
from jaxsim.inputs.values import OptionError, unknown

# A migration takes the parsed document without its version.
_VERSIONS: Versions[dict[str, Any]] = Versions("config", migrations=())
VERSION = _VERSIONS.current
_TABLES = ("env", "run", "sweep", "train", "eval")

Count = Annotated[int, msgspec.Meta(ge=1, lt=2**31)]
Seed = Annotated[int, msgspec.Meta(ge=0, lt=2**32)]
T = TypeVar("T")
Some = Annotated[list[T], msgspec.Meta(min_length=1)]
Table = TypeVar("Table", bound=msgspec.Struct)


class RunTable(msgspec.Struct):
    worlds: Count | None = None
    policy: str | dict[str, Any] = "random"
    seed: Seed = 0
    shield: bool = False


def paths_in(options: dict[str, Any]) -> dict[str, Any]:
    """The keys of an `[env]` table that name files. Orders may also be listed in it."""
    keys = ["map", "scen", *["orders"] * isinstance(options.get("orders"), str | os.PathLike)]
    return {key: options[key] for key in keys if options.get(key) is not None}


@dataclasses.dataclass(frozen=True)
class Config:
    """A parsed file that remembers its lines. With no arguments, an empty config."""

    path: Path = Path()
    text: str = ""
    tables: dict[str, dict[str, Any]] = dataclasses.field(default_factory=dict)

    def env_options(self) -> dict[str, Any]:
        return self.with_paths("env", self.tables.get("env", {}))

    def with_paths(
        self, table: str, options: dict[str, Any], scens: bool = False
    ) -> dict[str, Any]:
        """An env's `options`, with paths from the file's folder. `scens` allows a list of scen."""
        kinds = {"map": str, "scen": str | Some[str] if scens else str, "orders": str}
        with self._locating(table):
            names = read_keys(table, paths_in(options), kinds)
        paths: dict[str, Any] = jax.tree.map(self.path.parent.joinpath, names)
        return options | paths

    def table(self, name: str, schema: type[Table], **overrides: Any) -> Table:
        """`overrides` replace the file's keys, unless they are None."""
        with self._locating(name):
            written = read_keys(name, self.tables.get(name, {}), types_of(schema))
        given = {key: value for key, value in overrides.items() if value is not None}
        return schema(**written | read_keys(name, given, types_of(schema)))

    def error(self, table: str, key: str, cause: str) -> FileError:
        """An error at the line of `key` in `table`, where "" is the top level."""
        return FileError(self.path, self._line(table, key) or self._line("", table), cause)

    @contextlib.contextmanager
    def _locating(self, table: str) -> Iterator[None]:
        try:
            yield
        except OptionError as error:
            raise self.error(table, error.option, str(error)) from None

    def _line(self, table: str, key: str) -> int | None:
        # tomllib keeps no positions.
        wanted, current = ".".join(filter(None, (table, key))), ""
        for number, line in enumerate(self.text.split("\n"), start=1):
            bare = re.sub(r"""[\s"']""", "", line)
            if header := re.match(r"\[+([\w.-]+)\]", bare):
                current = name = header[1]
            else:
                name = ".".join(filter(None, (current, bare.partition("=")[0])))
            if name == wanted:
                return number
        return None


def read_keys(table: str, keys: Mapping[str, Any], types: Mapping[str, Any]) -> dict[str, Any]:
    """Values from a file, from flags or from Python, each as its type. Or an `OptionError`."""
    values = {}
    for key, value in keys.items():
        if key not in types:
            raise OptionError(unknown(f"key of [{table}]", key, types), key)
        try:
            values[key] = value if types[key] is Any else msgspec.convert(_plain(value), types[key])
        except msgspec.ValidationError as error:
            raise OptionError(f"{key} cannot be {value!r:.60}: {error}", key) from None
    return values


def types_of(schema: type[msgspec.Struct]) -> dict[str, Any]:
    return {field.name: field.type for field in msgspec.structs.fields(schema)}


def _plain(value: Any) -> Any:
    """As TOML would give it."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, list | tuple | range):
        return list(map(_plain, value))
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    return value.tolist() if hasattr(value, "tolist") else value


def load_config(path: FilePath) -> Config:
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"expected the path of a TOML config, got {path!r:.60}")
    text = read_text(path := Path(path))
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise FileError(path, None, f"not valid TOML: {error}") from None
    version = document.pop("version", None)
    try:
        document = document if version is None else _VERSIONS.upgrade(document, version)
    except VersionError as error:
        raise Config(path, text).error("", "version", str(error)) from None
    config = Config(path, text, document)
    for name, table in document.items():
        if name not in _TABLES:
            raise config.error("", name, unknown("top-level key", name, ["version", *_TABLES]))
        if not isinstance(table, dict):
            raise config.error("", name, f"{name} must be a table, [{name}]")
    if version is None:
        raise FileError(path, 1, f"a config starts with `version = {VERSION}`")
    return config
