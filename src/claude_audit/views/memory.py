"""What `claude-audit memory` shows: the files, their sections, and the plan."""

from typing import NamedTuple

from claude_audit.checker import Context, MemoryFile, Setup
from claude_audit.checks.memory_fixes import MemoryFixes
from claude_audit.checks.size_limits import FILE_RULE, limits_of, memory_limits
from claude_audit.domain.memory_plan import Limits, MemoryPlan
from claude_audit.memory_plan.pages import outline_of


class SectionSize(NamedTuple):
    """A section with its subsections."""

    heading: str
    tokens: int


class FileSize(NamedTuple):
    """A memory file, broken down."""

    file: MemoryFile
    tokens: int | None  # None: it was not read
    sections: list[SectionSize]  # in the order of the file
    excess: int  # over the limit for one file, after the moves


class MemoryView(NamedTuple):
    """Every memory file in the order of loading, and one plan for them all."""

    setup: Setup
    files: list[FileSize]
    plan: MemoryPlan
    is_needed: bool  # if not, all is well within its limits, and the plan is only what could move


def memory_view(ctx: Context) -> MemoryView:
    """The plan is that of the report's rows, taken together."""
    setup = ctx.setup
    fixes = MemoryFixes(ctx)
    limits = memory_limits(ctx)
    file_limits = limits_of(ctx, FILE_RULE)
    sizes = [setup.count(file.text) for file in setup.startup_memory]
    is_needed = sum(sizes) > limits.aim or max(sizes, default=0) > file_limits.aim
    plan = fixes.total_plan(limits if is_needed else Limits(limit=limits.limit, aim=0))
    files = [_file_size(setup, file, plan, file_limits) for file in setup.memory]
    return MemoryView(setup, files, plan, is_needed)


def _file_size(setup: Setup, file: MemoryFile, plan: MemoryPlan, limits: Limits) -> FileSize:
    outline = outline_of(file, file.text)
    sections = [SectionSize(part.heading, setup.count(outline.sent_text(part))) for part in outline.chapters]
    tokens = setup.count(file.text)
    left = tokens - sum(move.shrinks_by for move in plan.moves if move.source == file.path)
    excess = max(0, left - limits.limit) if file.loading == "startup" else 0
    return FileSize(file, tokens or None, sections, excess)
