"""`claude-audit explain`: the list of rules, or one rule's page."""

from collections.abc import Collection, Mapping

from claude_audit.domain.finding import Rule
from claude_audit.render.sheet import Sheet, Table


def rule_list(rules: Collection[Rule]) -> Sheet:
    """A row for each rule."""
    rows = [[rule.id, rule.area or "any", rule.title] for rule in rules]
    table = Table(["RULE", "AREA", "WHAT IT CHECKS"], rows)
    data = [{"id": rule.id, "area": rule.area, "title": rule.title} for rule in rules]
    return Sheet("Rules", [table, "claude-audit explain RULE prints a rule's page."], {"rules": data})


def rule_page(rule: Rule, thresholds: Mapping[str, float]) -> str:
    """Markdown as it is written, so that its code can be copied."""
    parts = [f"# {rule.id}: {rule.title}", rule.page]
    if thresholds:
        lines = [f"[rules.{rule.id}]", *(f"{name} = {value:g}" for name, value in thresholds.items())]
        parts.append("## Thresholds in force")
        parts.append("\n".join(f"    {line}" for line in lines))
    return "\n\n".join(parts)
