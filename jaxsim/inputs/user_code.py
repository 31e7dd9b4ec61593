"""Users' own code, named on the command line or in a config."""

import pkgutil
import sys
from typing import Any

from jaxsim.inputs.values import OptionError


def resolve(name: str, what: str, option: str) -> Any:
    """The object at `module:name`. The module may lie in the current folder."""
    if "" not in sys.path:
        sys.path.insert(0, "")
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, SyntaxError, ValueError) as error:
        raise OptionError(f"cannot load {what}: {error}", option) from None


def is_users(kind: type) -> bool:
    return not kind.__module__.startswith("jaxsim.")
