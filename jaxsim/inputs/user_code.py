"""Users' own code, and the one importer of `module:name`."""

import pkgutil
import sys
from typing import Any

from jaxsim.inputs.values import OptionError


def resolve(name: str, what: str, option: str, from_here: bool = True) -> Any:
    """The object at `module:name`. With `from_here`, the module may lie in the current folder."""
    if from_here and "" not in sys.path:
        sys.path.insert(0, "")
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, SyntaxError, ValueError) as error:
        raise OptionError(f"cannot load {what}: {error}", option) from error


def is_users(kind: type) -> bool:
    return not kind.__module__.startswith("jaxsim.")
