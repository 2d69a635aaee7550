"""What git records of one name, in the index or in a tree."""

from enum import IntEnum
from typing import NamedTuple


class Mode(IntEnum):
    """The kinds of entry, as the upper bits of git's file mode."""

    FOLDER = 0o04
    FILE = 0o10
    LINK = 0o12
    SUBMODULE = 0o16

    @classmethod
    def parse(cls, octal: bytes) -> "Mode":
        """From a mode as git writes it, such as 100644."""
        return cls(int(octal, 8) >> 12)

    @property
    def is_folder(self) -> bool:
        """Whether a checkout has a folder for it."""
        return self in (Mode.FOLDER, Mode.SUBMODULE)


class Entry(NamedTuple):
    """A name's kind and the id of its object. A submodule's object is a commit of its own repository."""

    mode: Mode
    id: str
