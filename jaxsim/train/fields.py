"""The fields of a user's network. Its weights do not show them, so a run records them."""

import dataclasses
from numbers import Real
from pathlib import Path
from typing import Any

from jaxsim.files.reading import FileError

KEY = "network_fields"  # in a run's table "train"
_OF_FLAX = ("parent", "name")


def fields_of(network: Any) -> dict[str, str]:
    """As text, by name. A built-in network has none."""
    names = [f.name for f in dataclasses.fields(network)] if _has_fields(network) else []
    return {name: _spelled(getattr(network, name)) for name in names if name not in _OF_FLAX}


def require_same_fields(path: Path, train: dict[str, Any], network: Any) -> None:
    """`train` is a stored table. A field that it does not record was added since."""
    ours = fields_of(network)
    for name, stored in train.get(KEY, {}).items():
        if ours.get(name, stored) != stored:
            cause = f"its network has {name}={stored:.80}, and yours has {name}={ours[name]:.80}"
            raise FileError(path, None, cause)


def _has_fields(value: Any) -> bool:
    return dataclasses.is_dataclass(value) and not isinstance(value, type)


def _spelled(value: Any) -> str:
    """The same in every process, so a function or an unknown object is told by its name alone."""
    if isinstance(value, tuple):
        return f"({', '.join(map(_spelled, value))})"
    if _has_fields(value):
        fields = ", ".join(f"{name}={text}" for name, text in fields_of(value).items())
        return f"{type(value).__name__}({fields})"
    if isinstance(value, Real):
        return repr(float(value)).removesuffix(".0")
    is_plain = isinstance(value, str | None)
    return repr(value) if is_plain else str(getattr(value, "__name__", type(value).__name__))
