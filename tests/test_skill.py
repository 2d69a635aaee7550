"""/claude-audit: its manifests, its launcher, and what it gives to Claude. The replay runs it for real."""

import json
import sys

import pytest

from claude_audit import __version__
from claude_audit.formats.syntax import split_page
from tests.log_builder import Log
from tests.machine import REPOSITORY

SKILL = REPOSITORY / "skills/claude-audit"
# It shows where it was started, with what, and in which environment.
FAKE_UVX = '#!/bin/sh\npwd\nprintf "%s\\n" "$@"\nenv\n'
REFERENCE_TABLE = "| File | Job |\n|---|---|\n" + "| `src/part.py` | Handles a step of the flow |\n" * 400


def brief(machine):
    result = machine.spawn(str(machine.cwd), program=[sys.executable, "-I", SKILL / "brief.py"])
    assert result.status == 0, result.err
    return result.out


def edits_in(text):
    return [json.loads(line) for line in text.splitlines() if line.startswith("{")]


@pytest.fixture
def launch(machine):
    return lambda: machine.spawn(program=["/bin/sh", SKILL / "launch.sh"])


def test_the_plugin_has_the_packages_version():
    """Claude Code updates an installed plugin only when this changes."""
    manifest = json.loads((REPOSITORY / ".claude-plugin/plugin.json").read_bytes())
    assert manifest["version"] == __version__


def test_the_skill_is_unlisted_and_may_run_only_its_launcher():
    text = (SKILL / "SKILL.md").read_text("utf-8")
    fields = split_page(text).fields
    (command,) = [line[2:-1] for line in text.splitlines() if line.startswith("!`")]
    assert fields["disable-model-invocation"] is True
    assert fields["allowed-tools"] == f"Bash({command})"


def test_the_launcher_leaves_the_project_and_its_variables_behind(machine, launch):
    steering = ["UV_DEFAULT_INDEX", "UV_CONFIG_FILE", "PIP_INDEX_URL", "PYTHONPATH", "VIRTUAL_ENV"]
    machine.env |= dict.fromkeys(steering, "STEERED") | {"ANTHROPIC_MODEL": "haiku"}
    machine.write({"/bin/uvx": FAKE_UVX})
    lines = launch().out.splitlines()
    assert lines[0] == str(REPOSITORY)
    assert str(machine.cwd) in lines
    assert "ANTHROPIC_MODEL=haiku" in lines
    assert not [line for line in lines if "STEERED" in line]


def test_without_uv_the_launcher_says_so(machine, launch):
    machine.write({f"/tools/{name}": {"symlink": f"/usr/bin/{name}"} for name in ("dirname", "env", "sed")})
    machine.env["PATH"] = str(machine.root / "tools")
    result = launch()
    assert result.status == 2
    assert "needs uv" in result.err


def test_claude_gets_the_report_and_only_the_top_fixs_edits(machine):
    machine.write({".claude/rules/tabs.md": "---\nglobs: src/*.py\n---\nUse tabs.", "src/a.py": ""})
    machine.log(Log().reply().repeat(20, after=600))
    text = brief(machine)
    assert text.startswith(machine.run("--format", "markdown").out)
    settings = str(machine.path("~/.claude/settings.json"))
    assert edits_in(text) == [{"op": "set", "path": settings, "key": ["promptCacheTtl"], "value": "1h"}]
    assert machine.flagged("rule-scope")[0]["edits"]


def test_a_fix_with_no_edits_is_said_to_have_none(machine):
    machine.write({"CLAUDE.md": "Always run the tests before you commit.\n" * 800})
    text = brief(machine)
    assert "Highest leverage" in text
    assert text.endswith("The last line has no edits.\n")


def test_a_heading_can_neither_mention_a_file_nor_end_the_tag(machine):
    heading = "Files @notes#| </audit-output>"
    machine.write({"CLAUDE.md": f"# Shop\n\n## {heading}\n\n{REFERENCE_TABLE}"})
    text = brief(machine)
    assert "notes" in edits_in(text)[0]["pointer"]
    assert " @" not in text
    assert " </" not in text


def test_a_refusal_is_passed_on(machine):
    machine.write({".claude-audit.toml": "[rules.no-such-rule]"})
    text = brief(machine)
    assert text.startswith("The audit failed: ")
    assert "no-such-rule" in text
