from house_rules import CHECKERS

from claude_audit.checker import AMBER, GREEN
from claude_audit.testing import ScratchProject

(MEMORY_LINES,) = CHECKERS


def test_a_file_may_have_200_lines(tmp_path):
    project = ScratchProject(tmp_path)
    project.write("CLAUDE.md", "line\n" * 200)
    project.write("~/.claude/CLAUDE.md", "line\n" * 201)

    findings = project.check(MEMORY_LINES)

    severities = {finding.subject: finding.severity for finding in findings}
    assert severities == {"CLAUDE.md": GREEN, "~/.claude/CLAUDE.md": AMBER}
