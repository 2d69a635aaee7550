"""What several checks share: their pages, the price of carrying tokens, and the wording of fixes."""

from collections.abc import Callable, Iterable, Mapping

from claude_audit.checker import AMBER, GREEN, RED, Checker, Context
from claude_audit.claude_code.catalog import rules_folder
from claude_audit.claude_code.settings import Setting
from claude_audit.domain.finding import Cost, Finding, Severity
from claude_audit.domain.origin import SHELL, Origin
from claude_audit.domain.spend import Rebuild


def rule(check: Callable[[Context], Iterable[Finding]]) -> Checker:
    """Pair a function with the page in rules/ that has its name."""
    return Checker(check, rules_folder() / f"{check.__name__.replace('_', '-')}.md")


def measured(ctx: Context, usd: float | None) -> Cost:
    return Cost(usd=usd, basis="measured") if usd and ctx.spend else Cost()


def rebuild_cost(rebuilds: Iterable[Rebuild]) -> float:
    return sum(rebuild.usd for rebuild in rebuilds)


def graded[K](ctx: Context, groups: Mapping[K, list[Rebuild]], can_be_red: Iterable[K]) -> dict[K, Severity]:
    """Groups of rebuilds are judged together: the dearest takes the grade of their sum."""
    usd = {key: rebuild_cost(rebuilds) for key, rebuilds in groups.items()}
    # With no price, a rebuild cannot be shown to be small.
    grades = {
        key: AMBER if ctx.is_notable(usd[key]) or (groups[key] and not ctx.spend) else GREEN for key in usd
    }
    if ctx.is_notable(sum(usd.values())):
        grades[max(usd, key=usd.__getitem__)] = AMBER
    serious = {key: usd[key] for key in can_be_red if key in usd}
    if ctx.is_costly(sum(serious.values())):
        grades |= {
            key: RED for key, cost in serious.items() if ctx.is_costly(cost) or cost == max(serious.values())
        }
    return grades


def remove(ctx: Context, origin: Origin) -> str:
    if origin.note == SHELL:
        return f"Unset {origin.key} in your shell"
    return f"Remove {origin.key} from {ctx.where(origin)}"


def set_key(ctx: Context, key: str, value: str | int, now: Origin | None = None) -> str:
    """The edit that makes `value` win over what is set `now`."""
    if now and now.kind == "variable":
        where = "your shell" if now.note == SHELL else ctx.where(now)
        return f"Set {now.key}={value} in {where}"
    target = now if now and now.is_chosen and now.path else ctx.setup.place.user_settings
    return f'Set "{key}": {value if isinstance(value, int) else f'"{value}"'} in {ctx.where(target)}'


def set_ttl(ctx: Context, ttl: str, *, subagents: bool = False) -> str:
    now = (ctx.setup.subagent_ttl if subagents else ctx.setup.cache_ttl).origin
    if now.key == "FORCE_PROMPT_CACHING_5M":
        return f"{remove(ctx, now)}, and set ENABLE_PROMPT_CACHING_1H=1"
    key = "subagentPromptCacheTtl" if subagents else "promptCacheTtl"
    fix = set_key(ctx, key, ttl, None if now.key.startswith("ENABLE_") else now)
    return fix if ctx.setup.client.knows(Setting.PROMPT_CACHE_TTL) else f"{fix} (needs Claude Code 2.1.242+)"
