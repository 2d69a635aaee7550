"""The size of the memory files that load at start: each of them, and all together."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from claude_audit.checker import GREEN, RED, Context, Finding, Fix, MemoryFile
from claude_audit.checks.common import rule
from claude_audit.checks.memory_fixes import MemoryFixes
from claude_audit.checks.memory_loading import scoping_fix
from claude_audit.checks.size_limits import FILE_RULE, TOTAL_RULE, against_limits, limits_of
from claude_audit.words import counted, listed


@rule
def memory_file_size(ctx: Context) -> Iterator[Finding]:
    fixes = MemoryFixes(ctx)
    for file in ctx.setup.memory:
        if file.oversize:
            yield _dropped_file(ctx, file)
    for file in ctx.setup.startup_memory:
        yield _file_size(ctx, fixes, file)
    if not ctx.setup.startup_memory:
        yield ctx.finding(GREEN, "No memory file loads at start", "0 files")


def _dropped_file(ctx: Context, file: MemoryFile) -> Finding:
    name = ctx.where(file.path)
    return ctx.finding(
        RED,
        f"Claude Code drops {name} and its imports",
        f"{name}: {file.reason}",
        at=file.path,
        fix=Fix(action=f"Cut {name} down to what every session needs", kind="repair"),
    )


def _file_size(ctx: Context, fixes: MemoryFixes, file: MemoryFile) -> Finding:
    tokens = ctx.setup.count(file.text)
    severity, verdict = against_limits(tokens, limits_of(ctx, FILE_RULE))
    return ctx.finding(
        severity,
        f"{file.path.name} is {verdict}",
        f"{ctx.where(file.path)}: {counted(tokens, 'token')}",
        at=file.path,
        fix=None if severity is GREEN else _file_fix(ctx, fixes, file),
        cost=fixes.costs.of_files([file]),
    )


def _file_fix(ctx: Context, fixes: MemoryFixes, file: MemoryFile) -> Fix:
    if file.scope_mistake:
        return scoping_fix(ctx, fixes.costs, file)
    return fixes.for_file(file)


@rule
def memory_total_size(ctx: Context) -> Iterator[Finding]:
    setup = ctx.setup
    fixes = MemoryFixes(ctx)
    files = sorted(setup.startup_memory, key=lambda file: -setup.count(file.text))
    sizes = [setup.count(file.text) for file in files]
    limits = limits_of(ctx, TOTAL_RULE)
    severity, verdict = against_limits(sum(sizes), limits)
    # Below a flagged file, a GREEN total would seem to take that row back.
    is_shown = severity is not GREEN or max(sizes, default=0) <= limits_of(ctx, FILE_RULE).aim
    yield ctx.finding(
        severity,
        f"All memory is {verdict}",
        _total_evidence(ctx, files),
        subject="total",
        at=_file_to_annotate(ctx, files) if is_shown else None,
        fix=None if severity is GREEN else fixes.for_total(limits),
        cost=fixes.costs.of_files(files),
        headline=is_shown,
    )


def _total_evidence(ctx: Context, files: Sequence[MemoryFile]) -> str:
    setup = ctx.setup
    if not files:
        return "0 files"
    tokens = sum(setup.count(file.text) for file in files)
    sizes = [f"{ctx.where(file.path)} ({setup.count(file.text):,})" for file in files]
    evidence = f"{counted(tokens, 'token')}: {listed(sizes, most=2)}"
    if setup.tokenizer.foreign:
        evidence += f". These are Claude's counts; for {setup.model.value} use --tokenizer"
    return evidence


def _file_to_annotate(ctx: Context, largest_first: Sequence[MemoryFile]) -> Path | None:
    """The file that a change made grow the most, or else the largest."""
    paths = [file.path for file in largest_first]
    changes = ctx.base.changes(ctx.setup) if ctx.base else {}
    grown = [path for path, (before, after) in changes.items() if after > before and path in paths]
    return next(iter(grown + paths), None)
