"""What `claude-audit explain` says of a rule besides its page."""

from claude_audit.domain.config import Config
from claude_audit.domain.finding import MONEY_THRESHOLDS, Rule


def thresholds_in_force(rule: Rule, config: Config) -> dict[str, float]:
    """The rule's own thresholds, and the shared ones that its page speaks of, as the config has them."""
    thresholds = rule.thresholds | config.thresholds.get(rule.id, {})
    return {name: value for name, value in thresholds.items() if _bears_on(rule, name)}


def _bears_on(rule: Rule, threshold: str) -> bool:
    if threshold not in MONEY_THRESHOLDS:
        return True
    grade = threshold.partition("_")[0]  # costly or notable
    return grade in rule.page.lower()
