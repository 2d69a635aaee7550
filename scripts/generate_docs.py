"""Rewrites what the docs take from the code: python -m scripts.generate_docs"""

import json
import re
import tempfile

from claude_audit.audit.registry import load_registry
from claude_audit.render.schema import AuditReport
from tests.machine import FIXTURES, REPOSITORY, Machine

EXAMPLE = FIXTURES / "example"
EXAMPLE_ARGUMENTS = [
    "-C",
    EXAMPLE / "home/shop",
    "--home",
    EXAMPLE / "home",
    "--root",
    EXAMPLE,
    "--logs",
    EXAMPLE / "logs",
]


def _rule_table():
    areas = {}
    for rule in load_registry().rules.values():
        areas.setdefault(rule.area or "any", []).append(f"[`{rule.id}`](rules/{rule.id}.md)")
    return "| Area | Rules |\n|---|---|\n" + "\n".join(
        f"| {area} | {', '.join(ids)} |" for area, ids in areas.items()
    )


def _example():
    with tempfile.TemporaryDirectory() as root:
        lines = Machine(root).run(*EXAMPLE_ARGUMENTS, COLUMNS="120").out.splitlines()
    first_amber = next(number for number, line in enumerate(lines) if " AMBER " in line)
    return "\n".join(["```text", *lines[:first_amber], "…", *lines[-2:], "```"])


def generated():
    """Each generated file, with the text that it should have."""
    readme = (REPOSITORY / "README.md").read_text("utf-8")
    for name, text in {"example": _example(), "rules": _rule_table()}.items():
        readme = re.sub(
            rf"(?s)(<!-- {name} -->\n).*?(<!-- /{name} -->)", lambda m, t=text: f"{m[1]}{t}\n{m[2]}", readme
        )
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **AuditReport.model_json_schema()}
    return {
        REPOSITORY / "README.md": readme,
        REPOSITORY / "docs/report.schema.json": json.dumps(schema, indent=1) + "\n",
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, "utf-8", newline="\n")
