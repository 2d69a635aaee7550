"""Parses JSON, and names the mistakes that people make in it."""

import json
from typing import Any, NoReturn

from claude_audit.formats.syntax import ParseError

_COMMENT_STARTS = ("//", "/*", "#")
_WRONG_QUOTES = ("'", "“", "”", "„")


def load_json_object(text: str) -> dict[str, Any]:
    """The object that the text holds. Raises ParseError for anything else."""
    try:
        data = json.loads(text, parse_constant=_refuse_constant)
    except json.JSONDecodeError as error:
        raise _mistake(text, error) from None
    except (ValueError, RecursionError):
        raise ParseError("nesting or a number past the parser's limit") from None
    if not isinstance(data, dict):
        raise ParseError("a top level that is no object", line=1)
    return data


def _refuse_constant(name: str) -> NoReturn:
    """Python would take NaN and Infinity, and JavaScript does not."""
    raise ParseError(f"{name}, which is no JSON number")


def _mistake(text: str, error: json.JSONDecodeError) -> ParseError:
    before = text[: error.pos].rstrip()
    after = text[error.pos :].lstrip()
    closes_after_comma = before.endswith(",") and after.startswith(("}", "]"))
    if after.startswith(_COMMENT_STARTS):
        return ParseError("a comment", error.lineno)
    if closes_after_comma or "trailing comma" in error.msg:  # Python 3.13 stops at the comma itself
        return ParseError("a trailing comma", before.count("\n") + 1)
    if after.startswith("```"):
        return ParseError("a Markdown code fence", error.lineno)
    if after.startswith(_WRONG_QUOTES):
        return ParseError("quotes that are not plain double quotes", error.lineno)
    if "escape" in error.msg:
        return ParseError("a backslash that is not doubled", error.lineno)
    return ParseError("a syntax error", error.lineno)
