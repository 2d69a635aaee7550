"""Turns a candidate into a move: its new file, that file's header, and the line left behind."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from claude_audit.claude_code.memory_files import PATHS_KEY
from claude_audit.domain.fix import MoveLines
from claude_audit.domain.memory import CountTokens
from claude_audit.domain.memory_plan import LoadedShare, Move, MoveKind, RuleScope
from claude_audit.domain.setup import Setup
from claude_audit.memory_plan.candidates import Candidate
from claude_audit.memory_plan.grading import Grade
from claude_audit.memory_plan.orders import is_order
from claude_audit.memory_plan.outline import unwrapped
from claude_audit.memory_plan.pages import Page
from claude_audit.memory_plan.scopes import Scopes
from claude_audit.memory_plan.targets import Targets, link_note

OLD_IMPORT_NOTE = "This line was an import. Nothing loads this file, and it can be deleted.\n\n"


@dataclass(frozen=True)
class Draft:
    """A move whose tokens are not counted yet. Counting is slow, and most drafts are never taken."""

    candidate: Candidate
    kind: MoveKind
    edit: MoveLines
    scope: RuleScope | None
    count: CountTokens

    @cached_property
    def move(self) -> Move:
        candidate = self.candidate
        text = candidate.page.outline.sent_text(candidate.section)
        imported_text = candidate.imported.file.text if candidate.imported else ""
        return Move(
            kind=self.kind,
            source=candidate.source.file.path,
            headings=candidate.headings,
            tokens=self.count(text) + self.count(imported_text),
            edit=self.edit,
            pointer_tokens=self.count(self.edit.pointer or ""),
            scope=self.scope,
            is_block=candidate.is_block,
            is_topic=candidate.is_topic,
            order_lines=_order_lines(candidate),
        )


class Drafts:
    """Drafts the moves of one project."""

    def __init__(self, setup: Setup, loaded_share: LoadedShare) -> None:
        self._count = setup.count
        self._scopes = Scopes(setup.tree, loaded_share)
        self._targets = Targets(setup.place, _taken(setup))
        self._first_blocks: dict[tuple[Path, int], int] = {}
        self._names: dict[tuple[Path, Path, int], Path] = {}

    def draft(self, candidate: Candidate) -> Draft | None:
        """None if there is no safe place for it."""
        page = candidate.page
        rules = self._targets.rules_folder(page.file)
        if rules and (scope := self._scope(candidate)):
            return self._to_rule(candidate, rules, scope)
        docs = self._targets.docs_folder(page.file)
        if not docs or candidate.grade is Grade.GUIDANCE:
            return None
        if candidate.imported:
            return self._stop_importing(candidate, candidate.imported, docs)
        return self._to_file(candidate, docs)

    def _scope(self, candidate: Candidate) -> RuleScope | None:
        """Orders take the scope of the subject that they stand under. Reference has to name its own."""
        outline = candidate.page.outline
        if candidate.is_topic and candidate.subject:
            return self._scopes.of_subject(candidate.subject.heading, outline.lines_in(candidate.subject))
        if candidate.imported or candidate.is_run or candidate.is_block:
            return None
        if candidate.is_topic:
            return self._scopes.of_subject(candidate.section.heading, candidate.lines)
        return self._scopes.of_reference(candidate.section.heading, candidate.lines)

    def _to_rule(self, candidate: Candidate, folder: Path, scope: RuleScope) -> Draft:
        """A rule loads only once a file is touched, so orders also leave a pointer."""
        target = self._new_file(folder, candidate)
        header = f"---\n{PATHS_KEY}: {json.dumps(scope.patterns, ensure_ascii=False)}\n---\n\n"
        pointer = self._pointer(candidate, target) if candidate.is_topic else None
        return self._with_edit(candidate, "rule", target, header=header, pointer=pointer, scope=scope)

    def _to_file(self, candidate: Candidate, folder: Path) -> Draft:
        target = self._new_file(folder, candidate)
        kind: MoveKind = "block" if candidate.is_block else "file"
        return self._with_edit(candidate, kind, target, pointer=self._pointer(candidate, target))

    def _pointer(self, candidate: Candidate, target: Path) -> str:
        name = self._targets.name_for(candidate.page.file, target)
        return _block_pointer(candidate, name) if candidate.is_block else _section_pointer(candidate, name)

    def _stop_importing(self, candidate: Candidate, imported: Page, folder: Path) -> Draft:
        """An edit can replace a line only by moving it, so the old line gets a file of its own."""
        target = self._targets.new_file(folder, f"{imported.file.path.stem} import")
        name = self._targets.name_for(candidate.page.file, imported.file.path)
        when = "before you work on its subject" if candidate.is_topic else "when you need it"
        pointer = f"- Read `{name}` {when}."
        return self._with_edit(candidate, "import", target, header=OLD_IMPORT_NOTE, pointer=pointer)

    def _new_file(self, folder: Path, candidate: Candidate) -> Path:
        """Candidates can share a name if no plan holds two of them."""
        key = (folder, candidate.page.real, self._line_of_name(candidate))
        if key not in self._names:
            self._names[key] = self._targets.new_file(folder, candidate.section.heading)
        return self._names[key]

    def _line_of_name(self, candidate: Candidate) -> int:
        """The first block under a heading takes that section's name, which it has no use for if it stays."""
        start = candidate.section.start
        if candidate.heading_line is None:
            return start
        first_block = self._first_blocks.setdefault((candidate.page.real, candidate.heading_line), start)
        return candidate.heading_line if start == first_block else start

    def _with_edit(
        self,
        candidate: Candidate,
        kind: MoveKind,
        target: Path,
        *,
        header: str = "",
        pointer: str | None = None,
        scope: RuleScope | None = None,
    ) -> Draft:
        page = candidate.page
        section = candidate.section
        edit = MoveLines(
            path=page.real,
            first_line=section.start + 1,
            last_line=section.end,
            to=target,
            header=header + link_note(page.outline.sent_text(section), page.real, target),
            pointer=pointer,
        )
        return Draft(candidate, kind, edit, scope, self._count)


def _order_lines(candidate: Candidate) -> tuple[int, ...]:
    first = 1 if candidate.imported else candidate.section.start + 1
    return tuple(first + place for place, line in unwrapped(candidate.lines).items() if is_order(line))


def _section_pointer(candidate: Candidate, name: str) -> str:
    """It is a heading, so that it is not read as a part of the section above it."""
    topics = "; ".join(candidate.headings)
    when = "before you work on this" if candidate.is_topic else "when relevant"
    return f"{'#' * candidate.section.level} {topics}: read `{name}` {when}"


def _block_pointer(candidate: Candidate, name: str) -> str:
    if candidate.is_topic:
        return f"Read `{name}` first."
    return f"More on this is in `{name}`."


def _taken(setup: Setup) -> Iterator[Path]:
    """A new file at the target of a broken import would load at start."""
    yield from setup.tree.taken
    yield from (file.path for file in setup.memory)
    for broken in setup.broken_imports:
        if broken.origin.path:
            yield setup.place.expand(broken.target, broken.origin.path.parent)
