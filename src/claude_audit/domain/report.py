"""The result of an audit, which every format shows."""

from pathlib import Path

from msgspec import Struct

from claude_audit.domain.finding import Finding, Rule, Severity
from claude_audit.domain.setup import Setup
from claude_audit.domain.spend import Analysis


class Leverage(Struct, frozen=True):
    rule: str | None
    text: str


class Comparison(Struct, frozen=True):
    """Start-up tokens per file at a git revision."""

    revision: str
    tokens: dict[Path, int]

    def changes(self, setup: Setup) -> dict[Path, tuple[int, int]]:
        """Tokens before and after for each file that differs, largest change first."""
        now = setup.startup_tokens()
        pairs = {path: (self.tokens.get(path, 0), now.get(path, 0)) for path in sorted({*self.tokens, *now})}
        changed = (item for item in pairs.items() if item[1][0] != item[1][1])
        return dict(sorted(changed, key=lambda item: -abs(item[1][1] - item[1][0])))


class Report(Struct, frozen=True, kw_only=True):
    setup: Setup
    analysis: Analysis | None
    base: Comparison | None
    rules: dict[str, Rule]
    findings: list[Finding]  # sorted
    leverage: Leverage
    crashed: bool

    def fails(self, threshold: Severity) -> bool:
        return any(f.severity.rank <= threshold.rank and f.change != "same" for f in self.findings)
