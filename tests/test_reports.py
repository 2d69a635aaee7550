"""The example's output, word for word, and what is generated from the code."""

import json
import shutil

import jsonschema
import pytest

from scripts.generate_docs import EXAMPLE, EXAMPLE_ARGUMENTS, generated
from tests import cases
from tests.machine import FIXTURES, REPOSITORY

VIEWS = {
    "table-80": ([], 80),
    "table-160-all": (["--all"], 160),
    "markdown": (["--format", "markdown"], 80),
    "github": (["--format", "github"], 80),
    "memory": (["memory"], 80),
    "memory-markdown": (["memory", "CLAUDE.md", "--format", "markdown"], 80),
    "session": (["session"], 80),
    "limits": (["limits"], 80),
    "compare": (["compare", "2026-12-20"], 80),
    **{f"usage-{by}": (["usage", "--by", by], 80) for by in ("day", "session", "source", "trigger", "price")},
}


@pytest.mark.parametrize("view", VIEWS)
def test_example(machine, snapshot, view):
    arguments, columns = VIEWS[view]
    assert machine.run(*EXAMPLE_ARGUMENTS, *arguments, COLUMNS=str(columns)).out == snapshot


def test_the_example_has_a_cut_off_and_ends_with_its_unattended_cause(machine):
    report = machine.report(*EXAMPLE_ARGUMENTS)
    flagged = {finding["rule"] for finding in report["findings"] if finding["severity"] != "GREEN"}
    assert "usage-limit" in flagged
    assert report["highest_leverage"]["rule"] == "unattended-spend"


def test_the_example_is_the_same_in_any_clone_and_reads_nothing_of_the_user(machine):
    expected = machine.run(*EXAMPLE_ARGUMENTS)
    clone = shutil.copytree(EXAMPLE, machine.path("example"))
    machine.write({"CLAUDE.md": "mine", "~/.claude/CLAUDE.md": "mine", "/crontab": "* * * * * claude -p x\n"})
    arguments = [str(argument).replace(str(EXAMPLE), str(clone)) for argument in EXAMPLE_ARGUMENTS]
    assert machine.run(*arguments, ENABLE_TOOL_SEARCH="0") == expected


def test_generated_docs_are_current():
    assert {path.name for path, text in generated().items() if path.read_text("utf-8") != text} == set()


@pytest.mark.parametrize("name", [*cases.load("recorded"), "gate/project-scope", "counting/unknown-model"])
def test_json_follows_the_published_schema(tmp_path, name):
    case = cases.load(name.partition("/")[0])[name]
    report = cases.lay_out(case, tmp_path).commit({"x": ""}).report("--base", "HEAD", *case.get("args", []))
    assert schema_errors(report) == []


def test_a_report_of_the_first_release_is_still_valid():
    assert schema_errors(json.loads((FIXTURES / "released-report.json").read_bytes())) == []


def schema_errors(report):
    schema = json.loads((REPOSITORY / "docs/report.schema.json").read_bytes())
    return [error.message for error in jsonschema.Draft202012Validator(schema).iter_errors(report)]
