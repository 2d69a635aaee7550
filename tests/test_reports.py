"""The example's output, word for word, and the layout of the table."""

import json
import re
import shutil

import jsonschema
import pytest
from rich.cells import cell_len

from scripts.generate_docs import EXAMPLE, EXAMPLE_ARGUMENTS, generated
from tests import cases
from tests.machine import REPOSITORY

VIEWS = {
    "table-80": ([], 80),
    "table-160-all": (["--all"], 160),
    "markdown": (["--format", "markdown"], 80),
    "github": (["--format", "github"], 80),
    "memory": (["memory"], 80),
    "memory-markdown": (["memory", "CLAUDE.md", "--format", "markdown"], 80),
    "session": (["session"], 80),
    **{f"usage-{by}": (["usage", "--by", by], 80) for by in ("day", "project", "session", "model", "source")},
}


@pytest.mark.parametrize("view", VIEWS)
def test_example(machine, snapshot, view):
    arguments, columns = VIEWS[view]
    assert machine.run(*EXAMPLE_ARGUMENTS, *arguments, COLUMNS=str(columns)).out == snapshot


def test_the_example_has_something_to_find_in_every_area(machine):
    findings = machine.report(*EXAMPLE_ARGUMENTS)["findings"]
    assert len({finding["area"] for finding in findings if finding["severity"] != "GREEN"}) == 7


def test_the_example_is_the_same_in_any_clone_and_reads_nothing_of_the_user(machine):
    expected = machine.run(*EXAMPLE_ARGUMENTS)
    clone = shutil.copytree(EXAMPLE, machine.path("example"))
    machine.write({"CLAUDE.md": "mine", "~/.claude/CLAUDE.md": "mine", "/crontab": "* * * * * claude -p x\n"})
    arguments = [str(argument).replace(str(EXAMPLE), str(clone)) for argument in EXAMPLE_ARGUMENTS]
    assert machine.run(*arguments, TZ="JST-9", ENABLE_TOOL_SEARCH="0") == expected


def test_generated_docs_are_current():
    assert {path.name for path, text in generated().items() if path.read_text("utf-8") != text} == set()


@pytest.mark.parametrize("name", [*cases.load("recorded"), "gate/project-scope", "counting/unknown-model"])
def test_json_follows_the_published_schema(tmp_path, name):
    case = cases.load(name.partition("/")[0])[name]
    report = cases.lay_out(case, tmp_path).commit({"x": ""}).report("--base", "HEAD", *case.get("args", []))
    schema = json.loads((REPOSITORY / "docs/report.schema.json").read_bytes())
    assert list(jsonschema.Draft202012Validator(schema).iter_errors(report)) == []


@pytest.mark.parametrize("columns", [60, 80, 160])
def test_the_table_fits_and_cuts_no_path(machine, columns):
    path = ".claude/rules/設計/成果物の規約とその確認.md"
    text = machine.write({path: "---\nglobs: x\n---\n" + "規約に従う。" * 1200}).run(COLUMNS=str(columns)).out
    *table, _ = text.splitlines()
    assert max(map(cell_len, table)) <= columns
    assert text.count(path) >= 3
    assert (
        len(
            {
                cell_len(re.split("RED|AMBER|GREEN", line)[0])
                for line in table
                if re.search("RED|AMBER|GREEN", line)
            }
        )
        == 1
    )


def test_like_rows_fold(machine):
    machine.write({f".claude/agents/{n}.md": f"---\nname: a{n}\ndescription: x\n---\n" for n in range(15)})
    assert "and 12 more of subagent-model" in machine.run().out
    assert machine.run("--all", COLUMNS="200").out.count('Add "model: sonnet"') == 15


def test_memory_proposes_moves_with_tokens_before_and_after(machine):
    steps = "".join(f"{n}. Check the dashboard and note what it shows.\n" for n in range(1, 9))
    filler = "Keep it plain and short. " * 30
    sections = {
        "API": f"src/api/a.py and src/api/b.py. {filler}",
        "SQL": filler,
        "Deploy": steps,
        "Tone": f"docs/x docs/y {filler}",
    }
    text = "# Title\n" + "".join(f"## {heading}\n\n{body}\n" for heading, body in sections.items())
    sheet = machine.write(
        {"CLAUDE.md": text, "src/api/a.py": "", "q.sql": "", "src/CLAUDE.md": "Nested."}
    ).report("memory")
    assert {move["heading"]: move["paths"] for move in sheet["moves"]} == {
        "API": "src/api/**",
        "SQL": "**/*.sql",
        "Deploy": None,
    }
    assert sheet["tokens_after_moves"] < sheet["tokens"] / 2
    assert [file["loading"] for file in sheet["files"]] == ["startup", "on-demand"]
