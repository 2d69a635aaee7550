"""The result of an audit, which every format shows."""

from msgspec import Struct

from claude_audit.domain.comparison import Comparison
from claude_audit.domain.finding import Finding, Rule, Severity
from claude_audit.domain.setup import Setup
from claude_audit.domain.spend import Spend


class Leverage(Struct, frozen=True):
    """The final line, and the finding that it is about."""

    rule: str | None
    subject: str | None
    text: str


class Report(Struct, frozen=True, kw_only=True):
    setup: Setup
    analysis: Spend | None
    machine: Spend | None
    base: Comparison | None
    rules: dict[str, Rule]
    findings: list[Finding]  # sorted
    leverage: Leverage
    crashed: bool

    def fails(self, threshold: Severity) -> bool:
        return any(f.severity.rank <= threshold.rank and f.change != "same" for f in self.findings)
