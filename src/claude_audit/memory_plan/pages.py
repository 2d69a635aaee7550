"""The start-up files that a plan may edit, each with its outline and its imports."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from claude_audit.domain.memory import MemoryFile
from claude_audit.domain.place import Place
from claude_audit.domain.setup import Setup
from claude_audit.memory_plan.bonds import Bonds
from claude_audit.memory_plan.outline import Line, Outline, Section, read_outline

LONGEST_OUTLINED = 400_000  # characters: each level of sections is graded and counted, which takes time
MOST_SECTIONS = 2_000

_IMPORT = re.compile(r"(?<![\w\\])@((?:\\ |[^\s\\#*|`<\]]){1,500})")


class ImportLine(NamedTuple):
    """A line that imports a file."""

    number: int  # from 0
    target: Path


class Page(NamedTuple):
    """A start-up file as it stands on disk."""

    file: MemoryFile
    outline: Outline
    bonds: Bonds
    imports: list[ImportLine]

    @property
    def real(self) -> Path:
        return self.file.real or self.file.path

    def has_import_in(self, section: Section) -> bool:
        """Moving such a section would take the imported file out of start-up with it."""
        return any(section.start <= line.number < section.end for line in self.imports)


class Route(NamedTuple):
    """The line by which a page imports a file."""

    importer: Page
    number: int


type Routes = Mapping[Path, list[Route]]  # by the imported file


def routes_of(pages: Iterable[Page]) -> Routes:
    routes: dict[Path, list[Route]] = {}
    for page in pages:
        for line in page.imports:
            routes.setdefault(line.target, []).append(Route(page, line.number))
    return routes


def read_pages(setup: Setup) -> list[Page]:
    """A page for each start-up file."""
    loaded = {file.path for file in setup.memory} | {file.real for file in setup.memory}
    pages = []
    for file in setup.startup_memory:
        outline = outline_of(file, setup.sources.get(file.path, ""))
        imports = [line for line in _imports(setup.place, file, outline) if line.target in loaded]
        pages.append(Page(file, outline, Bonds(outline), imports))
    return pages


def _is_markdown(file: MemoryFile) -> bool:
    return all(path.suffix.lower() == ".md" for path in (file.path, file.real or file.path))


def outline_of(file: MemoryFile, source: str) -> Outline:
    """Only Markdown has sections. In other files, a line that starts with `#` is content."""
    if len(source) > LONGEST_OUTLINED:
        return Outline([Line("text", text) for text in source.split("\n")], ())
    outline = read_outline(source)
    headings = sum(line.kind == "heading" for line in outline.lines)
    if _is_markdown(file) and headings <= MOST_SECTIONS:
        return outline
    return Outline(outline.lines, ())


def _imports(place: Place, file: MemoryFile, outline: Outline) -> Iterator[ImportLine]:
    """Whatever may be an import. One too many only keeps a section where it is."""
    folder = (file.real or file.path).parent
    for number, line in enumerate(outline.lines):
        if line.kind == "code":
            continue
        for written in _IMPORT.findall(line.text):
            name = written.replace("\\ ", " ").rstrip(".,;:!?)}_")
            yield ImportLine(number, place.expand(name, folder))
