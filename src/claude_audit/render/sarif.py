"""The report as SARIF 2.1.0."""

import hashlib
import json
from typing import Any
from urllib.parse import quote

from claude_audit import __version__
from claude_audit.domain.finding import Finding, Severity
from claude_audit.domain.report import Report
from claude_audit.render.github import message, repository_path

BASELINE_STATES = {"new": "new", "worse": "updated", "same": "unchanged"}


def render(report: Report) -> str:
    rules = [
        {
            "id": rule.id,
            "shortDescription": {"text": rule.title},
            "help": {"text": rule.page, "markdown": rule.page},
        }
        for rule in report.rules.values()
    ]
    run = {
        "tool": {"driver": {"name": "claude-audit", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": not report.crashed}],
        "results": [
            _result(f, report) for f in report.findings if f.severity is not Severity.GREEN or f.ignored
        ],
    }
    schema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2)


def _result(finding: Finding, report: Report) -> dict[str, Any]:
    identity = f"{finding.rule}\0{finding.subject}".encode(errors="replace")
    # Code scanning refuses a result with no file, so one from outside stands at the repository's root.
    path = repository_path(finding, report)
    location = {
        "artifactLocation": {"uri": quote(path or ".", errors="surrogateescape"), "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": (path and finding.line) or 1},
    }
    result = {
        "ruleId": finding.rule,
        "level": {"RED": "error", "AMBER": "warning"}.get(finding.severity, "note"),
        # Brackets would open an embedded link.
        "message": {"text": message(finding, report).replace("[", "\\[").replace("]", "\\]")},
        "locations": [{"physicalLocation": location}],
        "partialFingerprints": {"claudeAudit/v1": hashlib.sha256(identity).hexdigest()},
    }
    if finding.change:
        result["baselineState"] = BASELINE_STATES[finding.change]
    if finding.ignored:
        result["suppressions"] = [{"kind": "external", "justification": finding.ignored}]
    return result
