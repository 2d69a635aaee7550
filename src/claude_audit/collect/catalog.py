"""Reads what ships in rules/: the model table and the rule pages."""

from functools import cache
from pathlib import Path

import msgspec
import yaml

from claude_audit.model.catalog import Catalog
from claude_audit.model.finding import Rule


def rules_folder() -> Path:
    packaged = Path(__file__).parents[1] / "rules"
    return packaged if packaged.is_dir() else Path(__file__).parents[3] / "rules"  # an editable install


@cache
def read_catalog() -> Catalog:
    return msgspec.convert(
        yaml.load((rules_folder() / "models.yaml").read_bytes(), yaml.CSafeLoader), Catalog
    )


def read_rule(page: Path) -> Rule:
    _, header, body = page.read_text("utf-8-sig").split("---\n", 2)
    return msgspec.convert(
        {**yaml.load(header, yaml.CSafeLoader), "id": page.stem, "page": body.strip()}, Rule
    )
