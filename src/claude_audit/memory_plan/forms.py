"""Knows reference by its form, which is the same in every language."""

import re
from collections.abc import Callable, Sequence

from claude_audit.memory_plan.outline import Line, length, unwrapped

# Shares of a text's characters.
NEARLY_ALL = 0.8
MOSTLY = 0.5

LEAST_DATED_HEADINGS = 3

_TABLE_ROW = re.compile(r"\s*\||(?:[^|]*\|){3}")
_TREE_BRANCH = re.compile(r"[├└│]")
_ENTRY = re.compile(
    r"\s*(?:[-*+]|[0-9]+\.)\s+\**(?:`|\[[^ x]|[\w.-]*[/.][A-Za-z_*{]|[\w.-]+/|[^*]+\*\*\s*[-:：–—(（])"
)
_IDENTIFIER = re.compile(r"`|[a-z][/_.][a-z]{2}|[a-z]{2}[A-Z][a-z]")
_SOURCE_FENCE = re.compile(
    r"\s*(?:`{3,}|~{3,})\s*(?!(?:bash|sh|shell|zsh|console|powershell|markdown|md|text|txt)\b)[a-z]"
)
_STEP_IN_CODE = re.compile(r"\s*(?:[0-9]+\. |\[ \] )")
_NUMBERED = re.compile(r"\s*[0-9]+[.)] ")
_ENDS_IN_COLON = re.compile(r"[:：][*_\s]*$")
_BOLD_OPENING = re.compile(r"\*\*([^*]+)\*\*")
_DATE = re.compile(r"20[0-9]{2}[-/.年][0-9]{1,2}")


def is_mostly_structure(lines: Sequence[Line]) -> bool:
    """Whether tables, trees, fences and lists of names make up most of a text."""
    return _share(lines, _is_structure) >= MOSTLY


def is_about_code(lines: Sequence[Line]) -> bool:
    """Whether most of a text is structure, or names files, functions or the like."""
    return _share(lines, _is_technical) >= MOSTLY


def names_code(lines: Sequence[Line]) -> bool:
    return any(_IDENTIFIER.search(line.text) for line in lines)


def is_example(lines: Sequence[Line]) -> bool:
    """Whether a text is nearly all source code or a tree. Commands and templates are there to be followed."""
    code = [line.text for line in lines if line.kind == "code"]
    is_shown = any(_SOURCE_FENCE.match(text) or _TREE_BRANCH.search(text) for text in code)
    return is_shown and _share(lines, _is_code) >= NEARLY_ALL


def is_procedure(lines: Sequence[Line]) -> bool:
    """Whether numbered lines make up most of a text."""
    return _share(lines, _is_numbered) >= MOSTLY


def label(line: Line) -> str:
    """What the block that starts with this line calls itself, in bold or before a colon."""
    if line.kind != "text":
        return ""
    bold = _BOLD_OPENING.match(line.text)
    if bold:
        return bold[1]
    return line.text if ends_in_colon(line) else ""


def ends_in_colon(line: Line) -> bool:
    return bool(_ENDS_IN_COLON.search(line.text))


def is_diary(lines: Sequence[Line]) -> bool:
    """Whether most of a text's headings have a date."""
    headings = [line for line in lines if line.kind == "heading"]
    dated = sum(map(_has_date, headings))
    return dated >= LEAST_DATED_HEADINGS and dated > MOSTLY * len(headings)


def _share(lines: Sequence[Line], test: Callable[[Line], bool]) -> float:
    """The part of a text's characters that stand in lines which pass `test`."""
    sent = list(unwrapped(lines).values())
    return length([line for line in sent if test(line)]) / (length(sent) or 1)


def _is_code(line: Line) -> bool:
    return line.kind == "code"


def _is_structure(line: Line) -> bool:
    if line.kind == "code":
        return not _STEP_IN_CODE.match(line.text)
    return bool(_TABLE_ROW.match(line.text) or _ENTRY.match(line.text) or _TREE_BRANCH.search(line.text))


def _is_technical(line: Line) -> bool:
    return _is_structure(line) or bool(_IDENTIFIER.search(line.text))


def _is_numbered(line: Line) -> bool:
    return bool(_NUMBERED.match(line.text))


def _has_date(line: Line) -> bool:
    return bool(_DATE.search(line.text))
