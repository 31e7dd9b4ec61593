"""A frozen dataclass of options, which are checked when it is made."""

import dataclasses
import inspect
from typing import ClassVar, dataclass_transform

from jaxsim.inputs.values import INT32_MAX, OptionError, as_count, as_scalar, require_choice


def settle_defaults(cls: type) -> None:
    """Prepare a subclass of a dataclass, so that its defaults mean what they appear to.

    A new default for an inherited field counts without an annotation, and `1` may stand for `1.0`.
    """
    inherited = getattr(cls, "__dataclass_fields__", {})
    annotations = inspect.get_annotations(cls)
    for name, default in list(vars(cls).items()):
        if name in inherited and name not in annotations:
            annotations[name] = inherited[name].type
        was_float = type(getattr(inherited.get(name), "default", None)) is float
        if type(default) is int and (was_float or annotations.get(name) in (float, "float")):
            setattr(cls, name, float(default))
    cls.__annotations__ = annotations


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Options:
    """A subclass's annotated attributes are its fields. Its two tables add to its parents'."""

    choices: ClassVar[dict[str, tuple[str, ...]]] = {}  # the valid values of text options
    limits: ClassVar[dict[str, tuple[int, int]]] = {}  # the lowest and highest values of numbers
    _mixable: ClassVar[tuple[str, ...]] = ()  # the text options that may be a list of choices

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        settle_defaults(cls)
        for table in ("choices", "limits"):
            own = [vars(parent).get(table, {}) for parent in reversed(cls.__mro__)]
            setattr(cls, table, {name: valid for part in own for name, valid in part.items()})
        dataclasses.dataclass(frozen=True, kw_only=True)(cls)

    def __post_init__(self) -> None:
        """Check the options, and give each one spelling so that equal objects hash alike."""
        options = vars(self)
        for field in dataclasses.fields(self):  # type: ignore[arg-type]
            name, kind, value = field.name, type(field.default), options[field.name]
            if type(field.default) is int:
                limits = self.limits.get(name, (min(field.default, 0), INT32_MAX))
                options[name] = as_count(name, value, *limits)
            elif kind is float and name in self.limits and value is not None:
                options[name] = float(as_scalar(name, value, float, *self.limits[name]))
            elif kind is bool and isinstance(value, str):  # even "false" would count as true
                raise OptionError(f"{name} must be true or false, got {value!r:.60}", name)
        for name, valid in self.choices.items():
            value = options[name]
            is_mixture = name in self._mixable and isinstance(value, list | tuple) and value
            for each in (parts := tuple(value) if is_mixture else (value,)):
                require_choice(name, each, valid)
            options[name] = parts if len(set(parts)) > 1 else parts[0]
