"""The interface of a rule, for the built-in ones and for those of other packages alike."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from msgspec import Struct

from claude_audit.domain.finding import Basis, Cost, Finding, Rule, Severity
from claude_audit.domain.origin import Area, Origin
from claude_audit.domain.report import Comparison
from claude_audit.domain.setup import Setup
from claude_audit.domain.spend import Analysis
from claude_audit.spend.prices import Prices

__all__ = ["AMBER", "GREEN", "RED", "Checker", "Context", "Cost", "Finding", "Origin"]

RED, AMBER, GREEN = Severity.RED, Severity.AMBER, Severity.GREEN


class Context(Struct, frozen=True, kw_only=True):
    """All that a check may look at."""

    rule: Rule
    setup: Setup
    analysis: Analysis | None  # None: there are no logs
    prices: Prices
    base: Comparison | None
    all_thresholds: Mapping[str, Mapping[str, float]]

    @property
    def thresholds(self) -> Mapping[str, float]:
        """The page's, as changed by the project's config."""
        return self.all_thresholds[self.rule.id]

    @property
    def spend(self) -> float:
        return (self.analysis and self.analysis.bill.usd) or 0

    def is_costly(self, usd: float | None) -> bool:
        return self._reaches(usd, self.thresholds["costly_share"], self.thresholds["costly_usd"])

    def is_notable(self, usd: float | None) -> bool:
        return self._reaches(usd, self.thresholds["notable_share"], self.thresholds["notable_usd"])

    def _reaches(self, usd: float | None, share: float, least: float) -> bool:
        return usd is not None and usd > 0 and usd >= max(share * self.spend, least)

    def where(self, origin: Origin | Path) -> str:
        return self.setup.place.where(origin if isinstance(origin, Origin) else Origin(origin))

    def finding(
        self,
        severity: Severity,
        text: str,
        evidence: str,
        *,
        subject: str = "",
        detail: str = "",
        area: Area | None = None,
        at: Origin | Path | None = None,
        fix: str | None = None,
        cost: Cost | None = None,
        saving: float | None = None,
        saving_basis: Basis = "measured",
        headline: bool = False,
    ) -> Finding:
        """A finding of this rule. A GREEN one has no fix.

        The subject defaults to the file. `detail` tells apart several findings on one subject.
        """
        origin = at if isinstance(at, Origin) else Origin(at)
        place, area = self.setup.place, area or self.rule.area or "memory"
        if not subject and origin.path and not origin.note:
            # From the repository's root, so that it is the same whichever folder is audited.
            inside = origin.path.is_relative_to(place.repository)
            subject = (
                origin.path.relative_to(place.repository).as_posix() if inside else place.show(origin.path)
            )
        if severity is GREEN or not fix:
            fix = saving = None
        return Finding(
            rule=self.rule.id,
            subject=(subject or area) + (f"#{detail}" if detail else ""),
            area=area,
            severity=severity,
            finding=text,
            evidence=evidence,
            path=origin.path,
            line=origin.line,
            fix=fix,
            cost=cost or Cost(),
            saving_usd=saving or None,
            saving_basis=saving_basis if saving else None,
            headline=headline,
        )


class Checker(Struct, frozen=True):
    """One rule: a pure function, and a Markdown page whose file name is the rule's id."""

    check: Callable[[Context], Iterable[Finding]]
    page: Path
