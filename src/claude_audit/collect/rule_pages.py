"""Reads the page of a rule."""

from pathlib import Path

import msgspec
import yaml

from claude_audit.domain.finding import Rule


def read_rule(page: Path) -> Rule:
    _, header, body = page.read_text("utf-8-sig").split("---\n", 2)
    return msgspec.convert(
        {**yaml.load(header, yaml.CSafeLoader), "id": page.stem, "page": body.strip()}, Rule
    )
