"""Rewrites what the docs take from the code: python -m scripts.generate_docs"""

import json
import re
import tempfile
import tomllib
from collections import defaultdict

from claude_audit.audit.registry import load_registry
from claude_audit.render.schema import AuditReport
from tests.machine import FIXTURES, REPOSITORY, Machine

EXAMPLE = FIXTURES / "example"
EXAMPLE_ARGUMENTS = [
    *("-C", EXAMPLE / "home/shop"),
    *("--home", EXAMPLE / "home"),
    *("--root", EXAMPLE),
    *("--logs", EXAMPLE / "logs"),
]
GITHUB = "https://github.com/"
OWN_REPOSITORY = re.compile(rf"(?:(?<={GITHUB})|(?<=uses: ))[\w.-]+/claude-audit")


def _rule_table():
    links = defaultdict(list)
    for rule in load_registry().rules.values():
        links[rule.area or "any"].append(f"[`{rule.id}`](rules/{rule.id}.md)")
    rows = [f"| {area} | {', '.join(of_area)} |" for area, of_area in links.items()]
    return "\n".join(["| Area | Rules |", "|---|---|", *rows])


def _example():
    """The report down to its first AMBER row, and its final line."""
    with tempfile.TemporaryDirectory() as root:
        lines = Machine(root).run(*EXAMPLE_ARGUMENTS, COLUMNS="120").out.splitlines()
    ambers = [number for number, line in enumerate(lines) if " AMBER " in line]
    final_line = lines[-1].replace(". ", ".\n")
    return "\n".join(["```text", *lines[: ambers[1]], "…", "", final_line, "```"])


def _with_block(page, name, text):
    block = re.search(rf"(?s)<!-- {name} -->\n(.*?)<!-- /{name} -->", page)
    return f"{page[: block.start(1)]}{text}\n{page[block.end(1) :]}"


def _with_address(path):
    """The repository's address is kept in pyproject.toml alone."""
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text("utf-8"))["project"]
    return OWN_REPOSITORY.sub(project["urls"]["Repository"].removeprefix(GITHUB), path.read_text("utf-8"))


def _schema():
    """It allows further keys, since a later release may add some."""
    schema = AuditReport.model_json_schema()
    for model in (schema, *schema["$defs"].values()):
        if model.get("additionalProperties") is False:
            del model["additionalProperties"]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def generated():
    """Each generated file, with the text that it should have."""
    readme = _with_address(REPOSITORY / "README.md")
    readme = _with_block(readme, "example", _example())
    readme = _with_block(readme, "rules", _rule_table())
    return {
        REPOSITORY / "README.md": readme,
        REPOSITORY / "docs/ci.md": _with_address(REPOSITORY / "docs/ci.md"),
        REPOSITORY / "docs/report.schema.json": json.dumps(_schema(), indent=1) + "\n",
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, "utf-8", newline="\n")
