"""Memory files and listings: what every request carries."""

from collections.abc import Iterator
from pathlib import Path

from claude_audit.checker import AMBER, GREEN, RED, Context
from claude_audit.checks.common import rule
from claude_audit.domain import owners
from claude_audit.domain.finding import Finding, Severity
from claude_audit.domain.memory import MemoryFile
from claude_audit.memory_plan.moves import propose_moves
from claude_audit.spend.carrying import Carrying, carriers
from claude_audit.words import counted, listed

SHORTEST_REPEAT = 80  # characters: shorter paragraphs repeat by chance


class _MemoryPrices:
    """Subagents load the memory files again, except auto memory and except for some agents."""

    def __init__(self, ctx: Context) -> None:
        without = {agent.name for agent in ctx.setup.agents if not agent.loads_memory}
        self.shared = Carrying(entry for entry in carriers(ctx.analysis) if entry.chain.agent not in without)
        self._main_only = Carrying(entry for entry in carriers(ctx.analysis) if entry.chain.kind == "main")

    def of(self, file: MemoryFile) -> Carrying:
        return self._main_only if file.kind == "auto" else self.shared


def _against_limit(ctx: Context, tokens: int) -> tuple[Severity, str]:
    limit = ctx.thresholds["max_tokens"]
    if tokens > limit:
        return RED, f"over {limit:,.0f} tokens"
    if tokens > limit * ctx.thresholds["warn_share"]:
        return AMBER, f"close to {limit:,.0f} tokens"
    return GREEN, f"within {limit:,.0f} tokens"


def _trim(ctx: Context, files: list[MemoryFile], tokens: int) -> tuple[str, int]:
    """The best move out of `files`, else a plain cut, and the tokens that it saves."""
    moves = [
        (move, file) for file in files for move in propose_moves(file, ctx.setup.tree, ctx.setup.count)[:1]
    ]
    if moves:
        move, file = max(moves, key=lambda pair: pair[0].saving)
        what = f'"{move.section.heading}" ({move.tokens:,} tokens)'
        return f"Move {what} from {ctx.where(file.path)} to {move.target}", move.saving
    excess = tokens - int(ctx.thresholds["max_tokens"] * ctx.thresholds["warn_share"])
    return f"Cut {counted(excess, 'token')} from {listed(ctx.where(file.path) for file in files)}", excess


@rule
def memory_file_size(ctx: Context) -> Iterator[Finding]:
    prices = _MemoryPrices(ctx)
    for file in ctx.setup.memory:
        if file.oversize:
            name = ctx.where(file.path)
            yield ctx.finding(
                RED,
                f"Claude Code drops {name} and its imports",
                f"{name}: {file.reason}",
                at=file.path,
                fix=f"Cut {name} down to what every session needs",
            )
    for file in ctx.setup.startup_memory:
        name, tokens = ctx.where(file.path), ctx.setup.count(file.text)
        severity, verdict = _against_limit(ctx, tokens)
        fix, saved = (None, 0) if severity is GREEN else _trim(ctx, [file], tokens)
        yield ctx.finding(
            severity,
            f"{file.path.name} is {verdict}",
            f"{name}: {counted(tokens, 'token')}",
            at=file.path,
            fix=fix,
            cost=prices.of(file).cost(tokens),
            saving=prices.of(file).usd(saved),
            saving_basis="counted",
        )
    if not ctx.setup.startup_memory:
        yield ctx.finding(GREEN, "No memory file loads at start", "0 files")


@rule
def memory_total_size(ctx: Context) -> Iterator[Finding]:
    setup, prices = ctx.setup, _MemoryPrices(ctx)
    files = sorted(setup.startup_memory, key=lambda file: -setup.count(file.text))
    tokens = sum(setup.count(file.text) for file in files)
    severity, verdict = _against_limit(ctx, tokens)
    fix, saved = (None, 0) if severity is GREEN else _trim(ctx, files, tokens)
    changes = ctx.base.changes(setup) if ctx.base else {}
    paths = [file.path for file in files]
    grown = [path for path, (old, new) in changes.items() if new > old and path in paths]
    sizes = listed(f"{ctx.where(file.path)} ({setup.count(file.text):,})" for file in files)
    note = (
        f". These are Claude's counts; for {setup.model.value} use --tokenizer"
        if setup.tokenizer.foreign
        else ""
    )
    yield ctx.finding(
        severity,
        f"Start-up memory is {verdict}",
        (f"{counted(tokens, 'token')}: {sizes}" if files else "0 files") + note,
        subject="total",
        at=next(iter(grown + paths), None),
        fix=fix,
        cost=prices.shared.cost(tokens),
        saving=prices.shared.usd(saved),
        saving_basis="counted",
        headline=True,
    )


@rule
def memory_import(ctx: Context) -> Iterator[Finding]:
    for broken in ctx.setup.broken_imports:
        text, where = f"@{broken.target} does not load: {broken.reason}", ctx.where(broken.origin)
        yield ctx.finding(
            AMBER, text, where, at=broken.origin, detail=broken.target, fix=f"{broken.fix} in {where}"
        )
    if not ctx.setup.broken_imports:
        yield ctx.finding(
            GREEN, "Every import loads", counted(sum(f.depth > 0 for f in ctx.setup.memory), "import")
        )


@rule
def memory_duplicate(ctx: Context) -> Iterator[Finding]:
    prices, first_in, found = _MemoryPrices(ctx), dict[str, Path](), False
    for file in ctx.setup.startup_memory:
        paragraphs = [p.strip() for p in file.text.replace("\r\n", "\n").split("\n\n")]
        whole = "\n\n".join(paragraphs)
        if all(word.startswith("@") for word in whole.split()):
            continue  # equal imports name different files in different folders
        parts = (
            [whole]
            if whole in first_in
            else [p for p in paragraphs if len(p) >= SHORTEST_REPEAT and p in first_in]
        )
        tokens = ctx.setup.count("\n\n".join(parts))
        if parts == [whole] or tokens >= ctx.thresholds["min_tokens"] > 0:
            found, name, other = True, ctx.where(file.path), ctx.where(first_in[parts[0]])
            yield ctx.finding(
                AMBER,
                "The same text is sent twice",
                f"{counted(tokens, 'token')} in {other} and {name}",
                at=file.path,
                fix=f"Remove from {name} what {other} already says"
                if name != other
                else f"Load {name} by one route only",
                cost=prices.of(file).cost(tokens),
                saving=prices.of(file).usd(tokens),
                saving_basis="counted",
            )
        for text in (whole, *paragraphs):
            first_in.setdefault(text, file.path)
    if not found:
        yield ctx.finding(GREEN, "No text is sent twice", counted(len(ctx.setup.startup_memory), "file"))


@rule
def rule_scope(ctx: Context) -> Iterator[Finding]:
    prices = _MemoryPrices(ctx).shared
    mistaken = [file for file in ctx.setup.startup_memory if file.scope_mistake]
    for file in mistaken:
        name, tokens = ctx.where(file.path), ctx.setup.count(file.text)
        yield ctx.finding(
            AMBER,
            f"A scoped rule always loads: {file.scope_mistake}",
            f"{name}: {counted(tokens, 'token')}",
            at=file.path,
            fix=f"Start {name} with frontmatter that has paths: and quoted patterns",
            cost=prices.cost(tokens),
            saving=prices.usd(tokens),
            saving_basis="counted",
        )
    for file in ctx.setup.memory:
        if file.loading != "startup" and not file.oversize:
            verb = "loads on demand" if file.loading == "on-demand" else "does not load"
            yield ctx.finding(
                GREEN, f"{file.path.name} {verb}", f"{ctx.where(file.path)}: {file.reason}", at=file.path
            )
    if not mistaken:
        yield ctx.finding(
            GREEN,
            "No rule loads by mistake",
            counted(sum(f.kind == "rule" for f in ctx.setup.memory), "rule"),
        )


@rule
def listing_size(ctx: Context) -> Iterator[Finding]:
    prices = Carrying(entry for entry in carriers(ctx.analysis) if entry.chain.kind == "main")
    entries = sorted(ctx.setup.listings(), key=lambda entry: -entry[2])
    tokens, limit = sum(size for _, _, size in entries), ctx.thresholds["max_tokens"]
    cost = prices.cost(tokens)
    severity = RED if ctx.is_costly(cost.usd) else AMBER if tokens > limit else GREEN
    calls, always = (
        ctx.analysis.calls if ctx.analysis else None,
        {prompt.name for prompt in ctx.setup.prompts},
    )
    unused = [
        e
        for e in entries
        if calls is not None
        and e[0] not in always
        and not calls[owners.SKILL + e[0]] + calls[owners.AGENT + e[0]]
    ]
    evidence = f"{counted(tokens, 'token')} in {counted(len(entries), 'description')}"
    if unused:
        evidence += f"; never used: {listed(name for name, _, _ in unused)}"
        saved, fix = (
            sum(size for _, _, size in unused),
            "Remove or hide the unused skills and agents, starting with {}",
        )
    else:
        saved, fix = max(0, tokens - int(limit)), "Shorten the longest descriptions, starting with {}"
    largest = (unused or entries)[:1]
    yield ctx.finding(
        severity,
        f"Skill and agent listings are {'over' if tokens > limit else 'within'} {limit:,.0f} tokens",
        evidence,
        subject="listings",
        at=largest[0][1].path if largest else None,
        fix=fix.format(ctx.where(largest[0][1].path or largest[0][1])) if largest else None,
        cost=cost,
        saving=prices.usd(saved),
        saving_basis="counted",
    )
    for name, origin, size in entries:
        evidence = f"{ctx.where(origin.path or origin)}: {counted(size, 'token')}"
        yield ctx.finding(GREEN, f"{name} is listed", evidence, at=origin.path, cost=prices.cost(size))
