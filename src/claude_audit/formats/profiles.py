"""Finds where a shell profile (sh, bash, zsh or fish) exports a variable."""

import shlex
from itertools import groupby

_SEPARATORS = ";&|()"
_KEYWORDS = frozenset({"then", "else", "do", "{", "and", "or"})
_DECLARING_COMMANDS = frozenset({"declare", "typeset", "set"})


def export_line(text: str, name: str) -> int | None:
    """The number of the last line that exports the variable, since that one wins."""
    found = None
    for number, line in enumerate(text.split("\n"), start=1):
        if name in line and any(name in _exported_names(command) for command in _commands(line)):
            found = number
    return found


def _commands(line: str) -> list[list[str]]:
    """The words of each command on the line."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars=_SEPARATORS)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:  # a quote that closes on a later line
        words = line.partition("#")[0].split()
    return [list(group) for is_gap, group in groupby(words, _is_between_commands) if not is_gap]


def _is_between_commands(word: str) -> bool:
    return word in _KEYWORDS or (word != "" and not word.strip(_SEPARATORS))


def _exported_names(command: list[str]) -> list[str]:
    program, *arguments = command
    options = [word for word in arguments if word.startswith("-")]
    names = [word.partition("=")[0] for word in arguments if not word.startswith("-")]
    if program == "export" and "-n" not in options:
        return names
    if program not in _DECLARING_COMMANDS or not any(map(_is_export_option, options)):
        return []
    if program == "set":  # in fish, the value follows the name
        return names[:1]
    return names


def _is_export_option(option: str) -> bool:
    if option.startswith("--"):
        return option == "--export"
    return "x" in option
