"""The words of shell commands."""

import re
from collections.abc import Mapping

UNNAMED = "a command"

_NAME = re.compile(r"[\w.+-]{1,40}")
_VARIABLE = re.compile(r"\$(?P<bare>\w+)|\$\{(?P<braced>\w+)(?::?[-=](?P<default>[^{}]*)|:?\?[^{}]*)?\}")


def base_name(word: str) -> str:
    """The last part of a path, on any system, without `.exe`."""
    return word.replace("\\", "/").rpartition("/")[2].removesuffix(".exe")


def program_name(word: str) -> str:
    """The printable name of a word that stands first in its command. Any other word may be a secret."""
    name = base_name(word)
    if "://" in word or not _NAME.fullmatch(name):
        return UNNAMED
    return name


def expand(text: str, variables: Mapping[str, str]) -> str:
    """Fill in $NAME, ${NAME} and ${NAME:-default}. Unknown names stay as they are."""

    def value(reference: re.Match[str]) -> str:
        if known := variables.get(reference["bare"] or reference["braced"]):
            return known
        default = reference["default"]
        return reference[0] if default is None else default

    return _VARIABLE.sub(value, text)
