"""Finds all that could safely leave start-up: sections, blocks within them, and whole imported files."""

import re
from collections.abc import Iterator, Sequence
from itertools import batched, groupby
from typing import NamedTuple

from claude_audit.memory_plan.grading import (
    Grade,
    announces_rules,
    grade_section,
    grade_text,
    is_fixture,
    is_log,
    is_order,
)
from claude_audit.memory_plan.outline import Line, Section, each_section
from claude_audit.memory_plan.pages import Page, Routes
from claude_audit.memory_plan.passages import conditional_bodies, reference_passages
from claude_audit.memory_plan.topics import is_for_some_files, is_topic

LONGEST_IMPORT_LINE = 160  # characters: a longer line says more than a pointer could
SMALL_SECTION = 1_200  # characters
LONGEST_RUN = 8  # sections: the pointer names them all
MOST_BLOCKS = 200  # in one file: nobody would follow a longer plan
PROSE_SUFFIXES = (".md", ".txt", ".text", ".rst", ".adoc", ".asciidoc", ".org")

_INSTRUCTIONS_FILE = re.compile(r"(?:CLAUDE|AGENTS)\.", re.IGNORECASE)
_WRITTEN_FOR_PEOPLE = re.compile(r"(?:README|CONTRIBUTING|CHANGELOG)\b", re.IGNORECASE)
_CONTINUES_STRUCTURE = re.compile(r"\s*(?:\||[0-9]+[.)] )")


class Candidate(NamedTuple):
    """A section of `page`. If `imported` is set, the section is the one line that imports that page."""

    page: Page
    section: Section
    grade: Grade
    imported: Page | None = None
    is_run: bool = False  # the section stands for several neighbours, which are its parts

    @property
    def is_block(self) -> bool:
        """Whether it is some lines of a section, whose heading stays."""
        return self.section.level == 0 and not self.imported

    @property
    def headings(self) -> tuple[str, ...]:
        sections = self.section.parts if self.is_run else (self.section,)
        return tuple(section.heading for section in sections)

    @property
    def source(self) -> Page:
        """The page whose tokens it takes away."""
        return self.imported or self.page

    def covers(self, other: "Candidate") -> bool:
        """Whether moving this leaves nothing of `other` to move."""
        if self.source is not other.source:
            return False
        if self.imported or other.imported:
            return self.imported is not None
        return self.section.start <= other.section.start and other.section.end <= self.section.end


def find_candidates(page: Page, routes: Routes) -> list[Candidate]:
    """What could take tokens from `page`, each before the candidates that it covers."""
    found = [*_import_line(page, routes), *_whole_rule(page)]
    if not _WRITTEN_FOR_PEOPLE.match(page.real.name):
        for level in page.outline.below_title:
            found += _sections(page, level, above=_subject(page))
        found += _conditional_blocks(page)
    movable = [candidate for candidate in found if candidate.grade is not Grade.STAYS]
    blocks = [candidate for candidate in movable if candidate.is_block]
    return [candidate for candidate in movable if not candidate.is_block] + blocks[:MOST_BLOCKS]


def _subject(page: Page) -> tuple[str, ...]:
    """A rule's or an import's name and title head all that is in it. Those of CLAUDE.md name the project."""
    if _INSTRUCTIONS_FILE.match(page.real.name) or (page.file.kind != "rule" and page.file.depth == 0):
        return ()
    name = page.real.name.partition(".")[0]
    title = page.outline.title
    return (name, title.heading) if title else (name,)


def _sections(page: Page, sections: Sequence[Section], above: tuple[str, ...]) -> Iterator[Candidate]:
    """`above` holds the headings that the sections stand under."""
    graded = [Candidate(page, section, _grade(page, section, above)) for section in sections]
    within = [candidate for section in sections for candidate in _in_own_text(page, section, above)]
    for candidate in [*_runs(graded), *graded, *within]:
        if page.bonds.allow(candidate.section):
            yield candidate
    for section in sections:
        yield from _sections(page, section.parts, (*above, section.heading))


def _grade(page: Page, section: Section, above: Sequence[str]) -> Grade:
    lines = page.outline.lines_in(section)
    if page.has_import_in(section) or is_fixture(section, lines):
        return Grade.STAYS
    grade = grade_section(section, lines, under_rules=any(map(announces_rules, above)))
    return _by_reach(grade, section.heading, lines, above)


def _by_reach(grade: Grade, heading: str, lines: Sequence[Line], above: Sequence[str] = ()) -> Grade:
    """Orders keep a text at start-up only if they hold beyond its subject."""
    if grade < Grade.GUIDANCE:
        return grade
    if is_topic(heading, lines, above):
        return Grade.TOPIC
    return Grade.GUIDANCE if is_for_some_files(heading, lines) else grade


def _in_own_text(page: Page, section: Section, above: Sequence[str]) -> Iterator[Candidate]:
    """What stands above a first subheading. Prose there introduces the parts, and stays with them."""
    opening = page.outline.opening(section)
    grade = _grade(page, opening, above)
    if section.parts and grade is Grade.REFERENCE:
        yield Candidate(page, opening, grade)
    elif section.parts or grade > Grade.EVERYDAY:
        for passage in reference_passages(page, opening, above):
            yield Candidate(page, passage, Grade.EVERYDAY)


def _conditional_blocks(page: Page) -> Iterator[Candidate]:
    for body in conditional_bodies(page):
        if not page.has_import_in(body):
            yield Candidate(page, body, Grade.TOPIC)


def _runs(neighbours: Sequence[Candidate]) -> Iterator[Candidate]:
    """Neighbours that would not move one by one can share a file and a pointer."""
    for joins, group in groupby(neighbours, _joins_a_run):
        if joins:
            yield from (_joined(run) for run in batched(group, LONGEST_RUN) if len(run) > 1)


def _joins_a_run(candidate: Candidate) -> bool:
    page, section = candidate.page, candidate.section
    is_small = len(page.outline.sent_text(section)) < SMALL_SECTION
    is_bound = not page.bonds.allow(section)
    has_one_topic = page.file.kind == "rule" or page.file.depth > 0
    return candidate.grade <= Grade.EVERYDAY and (is_small or is_bound or has_one_topic)


def _joined(run: Sequence[Candidate]) -> Candidate:
    parts = tuple(candidate.section for candidate in run)
    first = parts[0]
    section = Section(first.heading, first.level, first.start, parts[-1].end, parts)
    return Candidate(run[0].page, section, max(candidate.grade for candidate in run), is_run=True)


def _whole_rule(page: Page) -> Iterator[Candidate]:
    """A rule that is all reference goes with its title, which names a topic and not the project."""
    title = page.outline.title
    is_rule = page.file.kind == "rule" and page.file.depth == 0
    if is_rule and title and not page.imports and page.bonds.allow(title):
        yield Candidate(page, title, _grade_file(page))


def _import_line(page: Page, routes: Routes) -> Iterator[Candidate]:
    """An imported file can stay as it is, and be named in place of being imported."""
    if page.file.depth == 0 or page.imports or _INSTRUCTIONS_FILE.match(page.real.name):
        return
    leading_here = [route for name in {page.file.path, page.real} for route in routes.get(name, ())]
    if len(leading_here) != 1:
        return
    importer, number = leading_here[0]
    line = Section(heading=page.file.path.name, level=0, start=number, end=number + 1)
    if _only_imports(importer, number) and importer.bonds.allow(line):
        yield Candidate(importer, line, _grade_file(page), imported=page)


def _only_imports(page: Page, number: int) -> bool:
    """Whether a line does no more than introduce one import."""
    line = page.outline.lines[number]
    if line.kind != "text" or len(line.text) > LONGEST_IMPORT_LINE:
        return False
    if is_order(line) or _CONTINUES_STRUCTURE.match(line.text):
        return False
    return line.text.count("@") == 1


def _grade_file(page: Page) -> Grade:
    lines = page.outline.lines
    if page.real.suffix and page.real.suffix.lower() not in PROSE_SUFFIXES:
        return grade_text([Line("code", line.text) for line in lines])
    if is_log(page.real.stem, lines):
        return Grade.REFERENCE
    headings = [section.heading for section in each_section(page.outline.sections)]
    name = page.real.name.partition(".")[0]
    has_rules = any(map(announces_rules, [name, *headings]))
    grade = Grade.STAYS if has_rules else grade_text(lines)
    return _by_reach(grade, ": ".join(_subject(page)), lines)
