"""Experiments in TOML: a version, an `[env]` table, and a table for each command that needs one."""

import dataclasses
import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from jaxsim.files.reading import FileError, FilePath, read_text
from jaxsim.formats.versions import VersionError, Versions
from jaxsim.inputs.values import unknown

# A migration takes the parsed document without its version.
_VERSIONS: Versions[dict[str, Any]] = Versions("config", migrations=())
VERSION = _VERSIONS.current
_TABLES = ("env", "run", "sweep", "train", "eval")
_ENV_PATHS = ("map", "scen")

Count = Annotated[int, msgspec.Meta(ge=1, lt=2**31)]
Seed = Annotated[int, msgspec.Meta(ge=0, lt=2**32)]
Table = TypeVar("Table", bound=msgspec.Struct)


class RunTable(msgspec.Struct):
    worlds: Count | None = None
    policy: str | dict[str, Any] = "random"
    seed: Seed = 0
    shield: bool = False


@dataclasses.dataclass(frozen=True)
class Config:
    """A parsed file that remembers its lines. With no arguments, an empty config."""

    path: Path = Path()
    text: str = ""
    tables: dict[str, dict[str, Any]] = dataclasses.field(default_factory=dict)

    def env_options(self) -> dict[str, Any]:
        """The `[env]` table, with its paths resolved against the file's folder."""
        options = dict(self.tables.get("env", {}))
        for key in options.keys() & _ENV_PATHS:
            options[key] = self.path.parent / self._convert("env", key, str)
        return options

    def table(self, name: str, schema: type[Table]) -> Table:
        types = {field.name: field.type for field in msgspec.structs.fields(schema)}
        keys = self.tables.get(name, {})
        for key in keys:
            if key not in types:
                raise self.error(name, key, unknown(f"key of [{name}]", key, types))
        return schema(**{key: self._convert(name, key, types[key]) for key in keys})

    def error(self, table: str, key: str, cause: str) -> FileError:
        """An error at the line of `key` in `table`, where "" is the top level."""
        return FileError(self.path, self._line(table, key) or self._line("", table), cause)

    def _convert(self, table: str, key: str, kind: Any) -> Any:
        value = self.tables[table][key]
        try:
            return msgspec.convert(value, kind)
        except msgspec.ValidationError as error:
            raise self.error(table, key, f"{key} cannot be {value!r:.60}: {error}") from None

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
