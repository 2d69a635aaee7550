"""Finds the sections of a memory file that need not load at start."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct

from claude_audit.domain.memory import CountTokens, MemoryFile
from claude_audit.domain.tree import ProjectTree
from claude_audit.formats.markdown import Block, blocks, lines_of

LEAST_SAVING = 50
LONGEST_OUTLINED = 1_000_000  # characters: no move would save a longer file
LONGEST_HEADING = 60
LEAST_STEPS = 4
DOMINANT_SHARE = 2 / 3

_PATH = re.compile(r"(?<![\w./-])(?:\./)?((?:[\w.-]{1,100}/){1,10})")
_FILE_TYPE = re.compile(r"(?<![\w)\]])\*?\.([a-z][a-z0-9]{0,5})\b(?!/)")
_STEP = re.compile(r"^ {0,3}[0-9]+[.)] ", re.MULTILINE)
_PROCEDURE = re.compile(
    r"how to|deploy|releas|publish|migrat|troubleshoot|runbook|checklist|procedure|onboard"
    r"|手順|リリース|デプロイ",
    re.IGNORECASE,
)
_LANGUAGES = {
    "python": "py",
    "typescript": "ts",
    "javascript": "js",
    "rust": "rs",
    "ruby": "rb",
    "terraform": "tf",
}
_LANGUAGES |= {name: name for name in ("sql", "css", "html", "java", "php", "swift", "vue")}


class Section(Struct, frozen=True):
    heading: str
    text: str  # with its subsections
    parts: tuple["Section", ...] = ()


class Move(Struct, frozen=True):
    """A section that need not load at start. No `paths`: it goes into a skill."""

    section: Section
    paths: str | None
    tokens: int
    tokens_left: int = 0  # a skill's line in the listing

    @property
    def saving(self) -> int:
        return self.tokens - self.tokens_left

    @property
    def target(self) -> str:
        return f'a rule with paths: "{self.paths}"' if self.paths else "a skill"


def outline(file: MemoryFile) -> tuple[Section, ...]:
    """A Markdown file's sections, below its title. Other files have none: their `#` lines are content."""
    suffixes = {path.suffix.lower() for path in (file.path, file.real or file.path)}
    if suffixes != {".md"} or len(file.text) > LONGEST_OUTLINED:
        return ()
    lines = lines_of(file.text)
    headings = [block for block in blocks(lines) if block.kind == "heading" and block.top_level]
    # An underlined heading can be any text that happens to stand above dashes.
    sections = _sections(lines, [h for h in headings if h.end - h.start == 1], len(lines))
    return sections[0].parts if len(sections) == 1 and sections[0].parts else sections


def _sections(lines: list[str], headings: Sequence[Block], end: int) -> tuple[Section, ...]:
    starts: list[int] = []
    for index, heading in enumerate(headings):
        if not starts or heading.heading_level <= headings[starts[-1]].heading_level:
            starts.append(index)
    sections = []
    for first, following in zip(starts, [*starts[1:], len(headings)], strict=False):
        heading, stop = headings[first], headings[following].start if following < len(headings) else end
        text = "\n".join(lines[heading.start : stop]).strip()
        parts = _sections(lines, headings[first + 1 : following], stop)
        sections.append(Section(heading.content[:LONGEST_HEADING], text, parts))
    return tuple(sections)


def propose_moves(file: MemoryFile, tree: ProjectTree, count: CountTokens) -> list[Move]:
    """Best first. No two overlap."""

    def moves(sections: Sequence[Section]) -> Iterator[Move]:
        for section in sections:
            # A scoped rule in the user's folder is reported never to load.
            paths = _subject(section, tree) if file.scope == "project" else None
            if paths:
                yield Move(section, paths, count(section.text))
            elif _PROCEDURE.search(section.heading) and len(_STEP.findall(section.text)) >= LEAST_STEPS:
                yield Move(
                    section, None, count(section.text), count(f"- {section.heading}: {section.heading}")
                )
            else:
                yield from moves(section.parts)

    movable = file.loading == "startup" and file.kind != "auto" and file.scope != "managed"
    found = moves(outline(file)) if movable else ()
    return sorted((move for move in found if move.saving >= LEAST_SAVING), key=lambda move: -move.saving)


def _subject(section: Section, tree: ProjectTree) -> str | None:
    """The one folder or file type of the project that a section speaks of."""
    votes: Counter[str] = Counter()
    for match in _PATH.finditer(section.text):
        parts = match[1].split("/")[:-1]
        votes.update(
            f"{f}/**" for depth in range(len(parts)) if (f := "/".join(parts[: depth + 1])) in tree.folders
        )
    mentions = sum(number for pattern, number in votes.items() if pattern.count("/") == 1)
    types = [f"**/*.{name}" for name in _FILE_TYPE.findall(section.text) if name in tree.extensions]
    votes.update(types)
    # A heading that names its subject counts for two mentions.
    named = [f"{word}/**" for word in re.findall(r"[\w-]+", section.heading.lower()) if word in tree.folders]
    named += [
        f"**/*.{_LANGUAGES[w]}"
        for w in re.findall(r"\w+", section.heading.lower())
        if _LANGUAGES.get(w) in tree.extensions
    ]
    votes.update(named * 2)
    needed = max(2, DOMINANT_SHARE * (mentions + len(types) + 2 * len(named)))
    return max((pattern for pattern, number in votes.items() if number >= needed), key=len, default=None)
