"""`claude-audit explain`: the list of rules, or one rule's page."""

from collections.abc import Iterable, Mapping

from claude_audit.domain.finding import Rule
from claude_audit.render.sheet import Sheet, Table


def rule_list(rules: Iterable[Rule]) -> Sheet:
    rows = [[rule.id, rule.area or "any", rule.title] for rule in rules]
    return Sheet(
        "Rules",
        [Table(["RULE", "AREA", "WHAT IT CHECKS"], rows), "claude-audit explain RULE prints a rule's page."],
        {},
    )


def rule_page(rule: Rule, thresholds: Mapping[str, float]) -> str:
    """Markdown as it is written, so that its code can be copied."""
    values = "".join(f"\n    {name} = {value:g}" for name, value in thresholds.items())
    settings = f"\n\n## Thresholds in force\n\n    [rules.{rule.id}]{values}" if values else ""
    return f"# {rule.id}: {rule.title}\n\n{rule.page}{settings}"
