"""Reads the page of a rule."""

from pathlib import Path

import msgspec
import yaml
from msgspec.structs import replace

from claude_audit.domain.finding import MONEY_THRESHOLDS, Rule
from claude_audit.domain.origin import AREAS
from claude_audit.formats.loose import dig


class BadPage(Exception):
    """The message says what is wrong with the page, and is safe to print."""


def read_rule(page: Path) -> Rule:
    """The rule's id is the file's name."""
    try:
        _, header, body = page.read_text("utf-8-sig").split("---\n", 2)
        fields = yaml.load(header, yaml.CSafeLoader)
    except (OSError, ValueError, yaml.YAMLError):
        raise BadPage(f"{page.name} is missing, or has no valid frontmatter") from None
    if dig(fields, "area") not in (None, *AREAS):
        raise BadPage(f"the area of {page.name} must be one of {', '.join(AREAS)}")
    try:
        rule = msgspec.convert({**fields, "id": page.stem, "page": body.strip()}, Rule)
    except (msgspec.ValidationError, TypeError) as error:
        raise BadPage(f"the frontmatter of {page.name} is wrong: {error}") from None
    return replace(rule, thresholds=rule.thresholds | _undeclared(rule.thresholds))


def _undeclared(thresholds: dict[str, float]) -> dict[str, float]:
    return {name: value for name, value in MONEY_THRESHOLDS.items() if name not in thresholds}
