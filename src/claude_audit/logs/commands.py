"""Names a shell command by its program and known subcommand. No argument ever gets through."""

import re
from functools import lru_cache

from claude_audit.formats.shell_words import program_name

_WITH_SUBCOMMANDS = frozenset(
    """git gh npm pnpm yarn bun deno npx go cargo docker kubectl helm make just mise uv pip poetry dotnet mvn
    gradle gradlew swift terraform composer bundle rake rails mix flutter ruff""".split()  # noqa: SIM905
)
_SUBCOMMANDS = frozenset(
    """add api apply bench blame branch build check checkout ci clippy commit compose describe diff exec fetch
    fmt format get grep install issue jest lint list log logs merge mod plan playwright pr ps pull push rebase
    run show stash status sync test tsc typecheck vet vitest eslint pytest""".split()  # noqa: SIM905
)
# This runs for every shell call in a log, which the full parser is too slow for.
_FIRST_PROGRAM = re.compile(
    r"""\s*+(?:(?:\#[^\n]*+\n
              |(?:cd|export|source|set|sleep)\ [^;&|\n'"]*+(?:"[^"]*+"|'[^']*+')?\s*?(?:&&|;|\n)
              |\w++=(?:"[^"]*+"|'[^']*+'|[^\s;&(\\'"`])*+(?=[\s;&])\s*+(?:&&|;)?
              |(?:time|sudo|env|timeout\ \w++)\ |\()\s*+)*+
        (?P<program>[\w./~+-]++)(?![^\s;|&])(?:\ ++(?P<subcommand>[a-z]++)(?![^\s;]))?""",
    re.VERBOSE,
)


def command_label(command: str) -> str:
    match = _FIRST_PROGRAM.match(command, 0, 2000)
    return _label(*match.groups()) if match else "a command"


@lru_cache(maxsize=4096)
def _label(word: str, subcommand: str | None) -> str:
    program = program_name(word)
    shown = word if word == f"./{program}" else program
    return f"{shown} {subcommand}" if program in _WITH_SUBCOMMANDS and subcommand in _SUBCOMMANDS else shown
