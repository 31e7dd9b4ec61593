"""The policies that an experiment plays, each under its name."""

import contextlib
import dataclasses
import functools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import jax
import msgspec

from jaxsim import train
from jaxsim.formats.config import Config
from jaxsim.hosted import Hosted
from jaxsim.inputs.values import OptionError
from jaxsim.policies.plan_player import Solver
from jaxsim.policies.resolver import load_policy
from jaxsim.policies.sources import is_list, is_table, members_of, name_of
from jaxsim.policy import Policy
from jaxsim.runtime.compilations import forget_edited_code
from jaxsim.trials.seed_groups import require_seeds

# In a config: a policy's name, a table with its `name` and options, or a list of those as a group.
_Entry = str | dict[str, Any] | list[str | dict[str, Any]]
_NOT_EMPTY = msgspec.Meta(min_length=1)
Policies = Annotated[tuple[_Entry, ...], _NOT_EMPTY] | Annotated[dict[str, _Entry], _NOT_EMPTY]


@dataclasses.dataclass(frozen=True)
class Lineup:
    """The policies that were `given` or, if that is None, those `written` in a config's `table`."""

    given: Any
    shield: bool = False
    file: Config = dataclasses.field(default_factory=Config)
    table: str = ""
    written: Any = None

    def only(self) -> tuple[str, Policy]:
        """The name and the policy, where there is one source."""
        with self._locating(self.table, "policy"):
            return name_of(self._sources), self._load(self._sources)

    def groups(self, as_seeds: bool = True) -> dict[str, list[tuple[Any, Policy]]]:
        """By name, each member's source and policy, from a dict of sources, a list, or one."""
        groups = {}
        for name, source in self._named().items():
            with self._locating(f"{self.table}.policies", name):
                members = members_of(source, self._folder)
                groups[name] = [(member, self._load(member)) for member in members]
            if as_seeds and len(members) > 1:
                require_seeds(name, groups[name])
        return groups

    @property
    def _is_written(self) -> bool:
        return self.given is None and self.written is not None

    @property
    def _sources(self) -> Any:
        return self.written if self._is_written else self.given

    @property
    def _folder(self) -> Path:
        return self.file.path.parent if self._is_written else Path()

    def _load(self, source: Any) -> Policy:
        # A checkpoint imports no code, so every command takes a user's network from [train].
        network = self.file.tables.get("train", {}).get("network")
        read = functools.partial(train.load_policy, network=network)
        policy = load_policy(source, read, self._folder, self.shield)
        # What runs on the host is not traced.
        forget_edited_code(jax.tree.structure(policy, lambda x: isinstance(x, Hosted | Solver)))
        return policy

    def _named(self) -> dict[str, Any]:
        if isinstance(sources := self._sources, Mapping) and not is_table(sources):
            named = {str(name): source for name, source in sources.items()}
        else:
            named = {}
            for source in sources if is_list(sources) else [sources]:
                # Text is spelled out by its name, so a repeat of the name changes nothing.
                name, is_text = name_of(source), self._is_written or isinstance(source, str)
                if named.setdefault(name, source) is not source and not is_text:
                    cause = f"two policies would be called {name}"
                    raise ValueError(f"{cause}; give a dict of them by name")
        if not named:
            raise ValueError("there are no policies")
        return named

    @contextlib.contextmanager
    def _locating(self, table: str, key: str) -> Iterator[None]:
        try:
            yield
        except OptionError as error:
            raise self.file.error(table, key, str(error)) if self._is_written else error from None
