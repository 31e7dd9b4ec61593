"""The versions of a file format, and the way from each earlier one to the present."""

import dataclasses
import re
from collections.abc import Callable
from typing import Generic, TypeVar

Contents = TypeVar("Contents")

# Names the version in formats that other programs share. It is left out of files of version 1.
MARKER = "jaxsim_format"


class VersionError(ValueError):
    """A file of a version that this jaxsim does not know."""


@dataclasses.dataclass(frozen=True)
class Versions(Generic[Contents]):
    """To change a format, append a migration, which also raises the version that is written.

    The first migration turns the contents of version 1 into those of version 2, and so on.
    """

    kind: str
    migrations: tuple[Callable[[Contents], Contents], ...] = ()

    @property
    def current(self) -> int:
        return len(self.migrations) + 1

    def require(self, version: object) -> int:
        """Call this before reading on: the rest of a newer file may have any form."""
        if type(version) is not int or version < 1:
            cause = f"a {self.kind}'s version is a whole number from 1, got {version!r:.40}"
            raise VersionError(cause)
        if version > self.current:
            known = "version 1" if self.current == 1 else f"versions 1 to {self.current}"
            raise VersionError(
                f"the {self.kind} has version {version}, and this jaxsim reads {known}; "
                "upgrade jaxsim to open it"
            )
        return version

    def parse(self, text: str) -> int:
        """The version that a `MARKER` spells."""
        return self.require(int(text) if re.fullmatch(r"[0-9]{1,9}", text) else text)

    def upgrade(self, contents: Contents, version: int) -> Contents:
        """`contents` of `version`, as the current version has them. The file is not changed."""
        for migrate in self.migrations[self.require(version) - 1 :]:
            contents = migrate(contents)
        return contents
