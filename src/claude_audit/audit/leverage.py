"""Picks the one change to make."""

from claude_audit.domain.finding import Finding, Severity
from claude_audit.domain.report import Leverage
from claude_audit.domain.spend import Spend
from claude_audit.words import dollars

LEAST_SHARE = 0.01


def highest_leverage(findings: list[Finding], analysis: Spend | None) -> Leverage:
    spend = (analysis and analysis.bill.usd) or 0

    def rank(finding: Finding) -> tuple[float, ...]:
        saving = finding.saving_usd or 0
        firm = saving if finding.saving_basis != "upper-bound" and saving >= LEAST_SHARE * spend else 0
        # What this change made worse comes first; among equals, a broken file before general advice.
        is_problem = finding.rule == "input-problem"
        return (
            finding.change == "same",
            -firm,
            finding.severity.rank,
            -saving,
            -(finding.cost.tokens or 0),
            not is_problem,
        )

    fixable = [finding for finding in findings if finding.fix and finding.severity is not Severity.GREEN]
    if not fixable:
        noted = any(finding.severity is not Severity.GREEN for finding in findings)
        return Leverage(
            None,
            "Nothing to fix"
            + (": the flagged rows name no change that would save tokens." if noted else "."),
        )
    best = min(fixable, key=rank)
    assert best.fix
    text = f"Highest leverage: {best.fix[0].lower()}{best.fix[1:]}"
    if best.saving_usd and best.saving_usd >= 0.005:
        bound = "up to " if best.saving_basis in ("counted", "upper-bound") else ""
        text += f"; it would have saved {bound}{dollars(best.saving_usd)} of {dollars(spend)}"
    elif best.cost.tokens and best.area != "scheduled":
        text += f"; every request now carries {best.cost.tokens:,} tokens of it"
    return Leverage(best.rule, f"{text}.")
