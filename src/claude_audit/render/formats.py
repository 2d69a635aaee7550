"""The one interface of the renderers, and each by its name in `--format`.

A format's module is imported only when it is asked for: see `speed`.
"""

from collections.abc import Callable
from typing import NamedTuple

from claude_audit.domain.report import Report
from claude_audit.render import sheet_text
from claude_audit.render.data import dump
from claude_audit.render.sheet import Sheet
from claude_audit.render.terminal import Screen


class Display(NamedTuple):
    """How the reader wants it. A format takes what applies to it."""

    screen: Screen
    unfold: bool


type Renderer[T] = Callable[[T, Display], str]


def _table(report: Report, display: Display) -> str:
    from claude_audit.render import table

    return table.render(report, display.screen, display.unfold)


def _markdown(report: Report, display: Display) -> str:
    from claude_audit.render import markdown

    return markdown.render(report, display.unfold)


def _html(report: Report, display: Display) -> str:
    from claude_audit.render import html

    return html.render(report, display.unfold)


def _json(report: Report, _: Display) -> str:
    from claude_audit.render import json

    return json.render(report)


def _sarif(report: Report, _: Display) -> str:
    from claude_audit.render import sarif

    return sarif.render(report)


def _github(report: Report, _: Display) -> str:
    from claude_audit.render import github

    return github.render(report)


REPORT_RENDERERS: dict[str, Renderer[Report]] = {
    "table": _table,
    "markdown": _markdown,
    "json": _json,
    "sarif": _sarif,
    "github": _github,
    "html": _html,
}

SHEET_RENDERERS: dict[str, Renderer[Sheet]] = {
    "table": lambda sheet, display: sheet_text.for_terminal(sheet, display.screen),
    "markdown": lambda sheet, _: sheet_text.as_markdown(sheet),
    "json": lambda sheet, _: dump(sheet.data),
}
