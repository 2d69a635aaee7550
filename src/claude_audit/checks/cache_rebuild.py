"""Lost caches, by cause."""

from collections.abc import Iterator

from claude_audit.checker import GREEN, Context, Finding
from claude_audit.checks.common import graded_together, look_at, measured, rule
from claude_audit.checks.rebuild_causes import diagnose
from claude_audit.spend.patterns import Loss, losses
from claude_audit.words import counted, joined

CHARGED_ELSEWHERE = ("model", "effort")  # to `model-switch`


@rule
def cache_rebuild(ctx: Context) -> Iterator[Finding]:
    """A row for each cause. One that has been cured since is GREEN, whatever it cost."""
    if not ctx.analysis:
        return
    groups = {
        loss: found for loss, found in losses(ctx.analysis).items() if loss.cause not in CHARGED_ELSEWHERE
    }
    if not groups:
        yield ctx.finding(GREEN, "The cache was never lost", counted(ctx.analysis.bill.requests, "request"))
        return
    diagnoses = {loss: diagnose(ctx, loss, rebuilds) for loss, rebuilds in groups.items()}
    open_costs = {loss: found.usd for loss, found in diagnoses.items() if not found.cured}
    grades = graded_together(ctx, open_costs, [loss for loss in open_costs if diagnoses[loss].fix])
    for loss, found in diagnoses.items():
        dearest = look_at((rebuild.session, rebuild.usd) for rebuild in groups[loss])
        yield ctx.finding(
            grades.get(loss, GREEN),
            found.text,
            joined(found.evidence, found.cured or dearest, by="; "),
            subject=loss.cause,
            detail=_detail(loss),
            fix=found.fix,
            cost=measured(ctx, found.usd),
        )


def _detail(loss: Loss) -> str:
    return "" if loss.pattern == "none" else loss.pattern
