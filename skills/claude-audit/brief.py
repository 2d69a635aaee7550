"""Prints what /claude-audit gives to Claude: the report, and the edits of its final line.

The whole JSON report would cost many times more tokens than the two together.
"""

import json
import re
import subprocess
import sys
from typing import Any

# The program of this environment, whatever PATH holds.
PROGRAM = (sys.executable, "-I", "-c", "from claude_audit.cli import main; main()")
# Claude Code 2.1.200 attaches the file that a word such as @notes.txt names, unless it opens a code span.
MENTION = re.compile(r"(?<![A-Za-z0-9`])@")
# As JSON escapes, these can neither mention a file nor end the skill's tag.
JSON_ESCAPES = str.maketrans({"@": r"\u0040", "<": r"\u003c"})


class AuditFailed(Exception):
    """The audit gave no report. The message is its own, which holds no secret."""


def audit(project: str, output: str) -> str:
    """The report in one format. One with a crashed checker's row is still a report."""
    command = [*PROGRAM, "-C", project, "--format", output, "--fail-on", "never"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    if not done.stdout:
        raise AuditFailed(done.stderr.strip())
    return done.stdout


def top_fix(report: dict[str, Any]) -> dict[str, Any] | None:
    """The finding that the final line speaks of, if it has edits."""
    top = report["highest_leverage"]
    for finding in report["findings"]:
        is_top = finding["rule"] == top["rule"] and finding["subject"] == top["subject"]
        if is_top and finding["edits"]:
            return dict(finding)
    return None


def quoted(value: object) -> str:
    """One line of JSON, in which the repository's text stays text."""
    return json.dumps(value, ensure_ascii=False).translate(JSON_ESCAPES)


def offer(finding: dict[str, Any] | None) -> list[str]:
    """The lines from which Claude offers the fix."""
    if finding is None:
        return ["The last line has no edits."]
    lines = ["The edits of the last line:", *map(quoted, finding["edits"])]
    if finding["trade_off"]:
        lines.append(f"What it gives up: {quoted(finding['trade_off'])}")
    if finding["needs_version"]:
        lines.append(f"It first needs Claude Code {finding['needs_version']} or later.")
    return lines


def brief(project: str) -> str:
    """All that Claude is given."""
    try:
        shown = audit(project, "markdown")
        report = json.loads(audit(project, "json"))
    except AuditFailed as failure:
        return f"The audit failed: {quoted(str(failure))}"
    return "\n".join([MENTION.sub(r"\\@", shown), *offer(top_fix(report))])


if __name__ == "__main__":
    sys.stdout.buffer.write(f"{brief(sys.argv[1])}\n".encode())
