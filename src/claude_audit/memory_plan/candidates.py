"""Finds all that could safely leave start-up: sections, blocks within them, and whole files."""

import re
from collections.abc import Iterator, Sequence
from itertools import batched, groupby
from typing import NamedTuple

from claude_audit.memory_plan.conditions import conditional_bodies
from claude_audit.memory_plan.grading import Grade, grade_section
from claude_audit.memory_plan.orders import is_order, orders_in
from claude_audit.memory_plan.outline import Line, Section
from claude_audit.memory_plan.pages import Page, Routes
from claude_audit.memory_plan.passages import passages
from claude_audit.memory_plan.reach import Reach, reach_under

LONGEST_IMPORT_LINE = 160  # characters: a longer line says more than a pointer could
SMALL_SECTION = 1_200  # characters
LONGEST_RUN = 8  # sections: the pointer names them all
MOST_BLOCKS = 200  # in one file: nobody would follow a longer plan

_INSTRUCTIONS_FILE = re.compile(r"(?:CLAUDE|AGENTS)\.", re.IGNORECASE)
_WRITTEN_FOR_PEOPLE = re.compile(r"(?:README|CONTRIBUTING|CHANGELOG)\b", re.IGNORECASE)
_CONTINUES_STRUCTURE = re.compile(r"\s*(?:\||[0-9]+[.)] )")


class Candidate(NamedTuple):
    """A section of `page`. If `imported` is set, the section is the one line that imports that page."""

    page: Page
    section: Section
    grade: Grade
    subject: Section | None = None  # the outermost section around it that is about one subject
    heading_line: int | None = None  # of a block: where its section starts
    imported: Page | None = None
    is_run: bool = False  # the section stands for several neighbours, which are its parts

    @property
    def is_block(self) -> bool:
        """Whether it is some lines of a section, whose heading stays."""
        return self.section.level == 0 and not self.imported

    @property
    def is_topic(self) -> bool:
        """Whether it may hold orders on its own subject."""
        return self.grade >= Grade.TOPIC

    @property
    def headings(self) -> tuple[str, ...]:
        sections = self.section.parts if self.is_run else (self.section,)
        return tuple(section.heading for section in sections)

    @property
    def source(self) -> Page:
        """The page whose tokens it takes away."""
        return self.imported or self.page

    @property
    def lines(self) -> list[Line]:
        """The text that no longer loads at start."""
        return self.imported.outline.lines if self.imported else self.page.outline.lines_in(self.section)

    def covers(self, other: "Candidate") -> bool:
        """Whether moving this leaves nothing of `other` to move."""
        if self.source is not other.source:
            return False
        if self.imported or other.imported:
            return self.imported is not None
        return self.section.start <= other.section.start and other.section.end <= self.section.end


class _Standing(NamedTuple):
    """Where a text stands: what the headings above it say."""

    reach: Reach = Reach.UNKNOWN
    subject: Section | None = None

    def under(self, section: Section) -> "_Standing":
        reach = reach_under(section.heading, self.reach)
        if reach is not Reach.ONE_SUBJECT:
            return _Standing(reach)
        return _Standing(reach, self.subject or section)


def find_candidates(page: Page, routes: Routes) -> list[Candidate]:
    """What could take tokens from `page`, each before the candidates that it covers."""
    found = [*_import_line(page, routes), *_whole_rule(page)]
    if not _WRITTEN_FOR_PEOPLE.match(page.real.name):
        found += _within(page)
    movable = [candidate for candidate in found if candidate.grade is not Grade.STAYS]
    blocks = [candidate for candidate in movable if candidate.is_block]
    return [candidate for candidate in movable if not candidate.is_block] + blocks[:MOST_BLOCKS]


def _within(page: Page) -> Iterator[Candidate]:
    top = _standing_of(page)
    title = page.outline.title
    if title and top.subject:
        yield from (found for found in _passages(page, title, top) if page.bonds.allow(found.section))
    for level in page.outline.below_title:
        yield from _sections(page, level, top)
    for body in conditional_bodies(page):
        if not page.has_import_in(body):
            yield Candidate(page, body, Grade.TOPIC)


def _standing_of(page: Page) -> _Standing:
    """A rule's or an import's name and title head all that is in it. Those of CLAUDE.md name the project."""
    if _INSTRUCTIONS_FILE.match(page.real.name) or not _has_one_topic(page):
        return _Standing()
    return _Standing().under(_whole_file(page))


def _has_one_topic(page: Page) -> bool:
    return page.file.kind == "rule" or page.file.depth > 0


def _whole_file(page: Page) -> Section:
    outline = page.outline
    name = page.real.name.partition(".")[0].replace("-", " ")
    heading = f"{name}: {outline.title.heading}" if outline.title else name
    parts = tuple(section for level in outline.below_title for section in level)
    return Section(heading, level=1, start=0, end=len(outline.lines), parts=parts)


def _sections(page: Page, sections: Sequence[Section], above: _Standing) -> Iterator[Candidate]:
    standings = {section: above.under(section) for section in sections}
    graded = [_graded(page, section, standing) for section, standing in standings.items()]
    within = [found for whole in graded for found in _in_own_text(whole, standings[whole.section])]
    for candidate in [*_runs(graded), *graded, *within]:
        if page.bonds.allow(candidate.section):
            yield candidate
    for section, standing in standings.items():
        yield from _sections(page, section.parts, standing)


def _graded(page: Page, section: Section, standing: _Standing) -> Candidate:
    if page.has_import_in(section):
        return Candidate(page, section, Grade.STAYS)
    return Candidate(page, section, grade_section(page.outline, section, standing.reach), standing.subject)


def _in_own_text(whole: Candidate, standing: _Standing) -> list[Candidate]:
    """What can go of a section's own text, if the section as a whole does not."""
    if whole.section.parts:
        return _above_parts(whole.page, whole.section, standing)
    if whole.grade <= Grade.EVERYDAY:
        return []
    blocks = _passages(whole.page, whole.section, standing)
    return [block for block in blocks if block.grade < whole.grade]


def _above_parts(page: Page, section: Section, standing: _Standing) -> list[Candidate]:
    """Prose above a first subheading introduces the parts, and stays with them."""
    opening = _graded(page, page.outline.opening(section), standing)
    if opening.grade is Grade.REFERENCE:
        return [opening]
    return list(_passages(page, section, standing))


def _passages(page: Page, section: Section, standing: _Standing) -> Iterator[Candidate]:
    for passage in passages(page, page.outline.opening(section), standing.reach):
        yield Candidate(page, passage.section, passage.grade, standing.subject, heading_line=section.start)


def _runs(neighbours: Sequence[Candidate]) -> Iterator[Candidate]:
    """Neighbours that would not move one by one can share a file and a pointer."""
    yield from _runs_up_to(Grade.EVERYDAY, neighbours)
    yield from (run for run in _runs_up_to(Grade.TOPIC, neighbours) if run.grade is Grade.TOPIC)


def _runs_up_to(grade: Grade, neighbours: Sequence[Candidate]) -> Iterator[Candidate]:
    for joins, group in groupby(neighbours, lambda found: found.grade <= grade and _joins_a_run(found)):
        if joins:
            yield from (_joined(run) for run in batched(group, LONGEST_RUN) if len(run) > 1)


def _joins_a_run(candidate: Candidate) -> bool:
    page = candidate.page
    is_small = len(page.outline.sent_text(candidate.section)) < SMALL_SECTION
    is_bound = not page.bonds.allow(candidate.section)
    return is_small or is_bound or _has_one_topic(page)


def _joined(run: Sequence[Candidate]) -> Candidate:
    first = run[0]
    parts = tuple(candidate.section for candidate in run)
    shares_subject = all(candidate.subject is first.subject for candidate in run)
    return Candidate(
        page=first.page,
        section=first.section._replace(end=parts[-1].end, parts=parts),
        grade=max(candidate.grade for candidate in run),
        subject=first.subject if shares_subject else None,
        is_run=True,
    )


def _whole_rule(page: Page) -> Iterator[Candidate]:
    """A rule can go with its title, which names a topic and not the project."""
    title = page.outline.title
    is_rule = page.file.kind == "rule" and page.file.depth == 0
    if is_rule and title and not page.imports and page.bonds.allow(title):
        yield Candidate(page, title, _grade_file(page), _standing_of(page).subject)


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
    if page.file.is_code:
        return Grade.STAYS if orders_in(page.outline.lines).is_loud else Grade.REFERENCE
    return grade_section(page.outline, _whole_file(page), _standing_of(page).reach)
