"""One cause of requests that nobody typed, and its row."""

from msgspec import Struct
from msgspec.structs import replace

from claude_audit.checker import GREEN, Context, Cost, Finding, Fix, Hook, Origin, Spend
from claude_audit.checks.common import as_cause, look_at
from claude_audit.checks.hook_names import hook_title
from claude_audit.domain.spend import dearest_session
from claude_audit.spend.unattended import Unattended
from claude_audit.words import dollars, joined


class Culprit(Struct, frozen=True, kw_only=True):
    """What started some requests."""

    subject: str
    text: str
    found: Unattended
    fix: Fix | None = None  # None: the files show that it can no longer happen
    at: Origin | None = None
    hook: Hook | None = None


def hook_culprit(hook: Hook, deed: str, subject: str, found: Unattended, fix: Fix | None) -> Culprit:
    """`deed` follows the hook's name, as in "forced 3 extra turns"."""
    if fix:
        doer = f"Its {hook.event} hook" if hook.plugin else "It"
        fix = replace(fix, reason=f"{doer} {deed}")
    text = f"{hook_title(hook)} {deed}"
    return Culprit(subject=subject, text=text, found=found, fix=fix, at=hook.origin, hook=hook)


def culprit_row(ctx: Context, machine: Spend, culprit: Culprit) -> Finding:
    """It is judged against the whole machine's spend, as the plan is shared."""
    usd = culprit.found.usd
    has_other_projects = machine is not ctx.analysis
    return ctx.finding(
        ctx.grade(usd, of=machine.usd) if culprit.fix else GREEN,
        culprit.text,
        _evidence(ctx, culprit),
        subject=culprit.subject,
        at=culprit.at,
        fix=as_cause(culprit.fix, usd) if culprit.fix else None,
        cost=Cost(usd=usd, basis="measured", of_usd=machine.usd if has_other_projects else None),
    )


def _evidence(ctx: Context, culprit: Culprit) -> str:
    found = culprit.found
    dearest = dearest_session(found.costs)
    lead = ctx.where(culprit.at) if culprit.at else f"{dollars(found.usd / max(found.number, 1))} each"
    folder = None if dearest.in_project else f"in {ctx.where(dearest.folder)}"
    return joined(lead, folder, look_at(found.costs), by="; ")
