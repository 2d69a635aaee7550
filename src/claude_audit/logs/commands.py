"""Names a shell command by the part that prints: its program and known subcommand, and no argument."""

import re
from functools import lru_cache

from claude_audit.formats.shell_words import UNNAMED

LONGEST_SCANNED = 2_000

WITH_SUBCOMMANDS = frozenset(
    """git gh npm pnpm yarn bun deno npx go cargo docker kubectl helm make just mise uv pip poetry dotnet mvn
    gradle gradlew swift terraform composer bundle rake rails mix flutter ruff""".split()  # noqa: SIM905
)
SUBCOMMANDS = frozenset(
    """add api apply bench blame branch build check checkout ci clippy commit compose describe diff exec fetch
    fmt format get grep install issue jest lint list log logs merge mod plan playwright pr ps pull push rebase
    run show stash status switch sync test tsc typecheck vet vitest eslint pytest""".split()  # noqa: SIM905
)
OTHER_PROGRAMS = frozenset(
    """awk bash cat cmake curl diff eslint find gcc golangci-lint grep head java jest jq ls mypy node psql
    pytest python python3 rg ruby sed sh sqlite3 ssh tail tsc vitest wc""".split()  # noqa: SIM905
)
# These print little or nothing, so a line is named for what follows them.
QUIET = frozenset(
    """cd pushd popd export source . set unset sleep echo printf true mkdir touch chmod rm cp mv pwd
    for done fi""".split()  # noqa: SIM905
) | {"git add", "git checkout", "git fetch", "git stash", "git switch"}

# This runs for every shell call in a log, which a full parser is too slow for.
_QUOTED = r"""(?:"(?:[^"\\`$]|\\.|\$(?!\())*+"|'[^']*+')"""
_PROGRAM = re.compile(
    rf"""\s*+(?:(?:\#[^\n]*+\n
                 |\w++=(?:{_QUOTED}|[^\s;&(\\'"`])*+(?=[\s;&])\s*+(?:&&|;)?
                 |(?:time|sudo|env|do|then|timeout\ \w++)\ |\()\s*+)*+
        (?P<program>[\w./~+-]++)(?![^\s;|&])(?:\ ++(?P<subcommand>[a-z]++)(?![^\s;]))?""",
    re.VERBOSE,
)
# It gives up at a here-document or a substitution, where a new line need not start a command.
_TO_NEXT_COMMAND = re.compile(rf"""(?:[^;&|\n'"\\`(<]|{_QUOTED}|\\\n|(?<=>)&|&>)*+(?:&&|\|\|?|;|\n)""")


def command_label(command: str) -> str:
    """Such as "npm test". If every part is quiet, the first."""
    labels = []
    position = 0
    while head := _PROGRAM.match(command, position, LONGEST_SCANNED):
        label = _label(*head.groups())
        if label not in QUIET:
            return label
        labels.append(label)
        rest = _TO_NEXT_COMMAND.match(command, head.end(), LONGEST_SCANNED)
        if not rest:
            break
        position = rest.end()
    return labels[0] if labels else UNNAMED


def if_known(label: str) -> str:
    """The first word of a command that failed may be no program at all."""
    program = label.removeprefix("./").partition(" ")[0]
    return label if program in WITH_SUBCOMMANDS or program in OTHER_PROGRAMS else UNNAMED


@lru_cache(maxsize=4096)
def _label(word: str, subcommand: str | None) -> str:
    program = word.rpartition("/")[2].removesuffix(".exe")
    if not program or program.startswith("-"):
        return UNNAMED
    shown = word if word == f"./{program}" else program
    return f"{shown} {subcommand}" if program in WITH_SUBCOMMANDS and subcommand in SUBCOMMANDS else shown
