"""The words of shell commands."""

import re

_LIKE_A_KEY = re.compile(r"[A-Z]{4}|[0-9]{5}|[A-Za-z0-9]{20}")


def program_name(word: str) -> str:
    """A program's name if it looks like one, so that no stray text reaches a report."""
    name = re.split(r"[/\\]", word)[-1].removesuffix(".exe")
    return name if re.fullmatch(r"[\w.+-]{1,40}", name) and not _LIKE_A_KEY.search(name) else "a command"
