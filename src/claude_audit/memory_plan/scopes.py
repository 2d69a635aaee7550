"""Finds the one narrow folder or file type that a section is plainly about."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import PurePosixPath

from claude_audit.domain.memory_plan import LoadedShare, RuleScope
from claude_audit.domain.tree import ProjectTree
from claude_audit.memory_plan.outline import Line
from claude_audit.memory_plan.vocabulary import headings

NARROW = 0.25  # a wider rule is back in too many requests
PLAINLY = 0.9  # of the paths that a section mentions
LEAST_MENTIONS = 3
MOST_NAMESAKES = 3  # folders: a name that is more common marks no one place

_PATH = re.compile(r"(?<![\w./@-])(?:\./)?((?:[\w.-]{1,100}/){1,10})", re.ASCII)
_SPELLED_PATH = re.compile(r"(?<![\w./@-])(?:[\w.-]+/)+[\w.-]*", re.ASCII)
_PLAIN_FOLDER = re.compile(r"[\w./-]+", re.ASCII)  # with nothing that a pattern would read as its own
_WORD = re.compile(r"[\w.-]+", re.ASCII)
_FILE_TYPE = re.compile(r"\*(\.[a-z][a-z0-9]{0,9})\b")
_CODE = re.compile(
    r"\.(?:[cm]?[jt]sx?|py|go|rs|rb|php|java|kt|cs|c|cc|cpp|swift|dart|exs?|scala|lua|vue|svelte|gd)$"
)
_SOURCE = re.compile(rf"{_CODE.pattern}|\.(?:mdx?|rst|tex|sql|tf|ya?ml|s?css|html|sh|proto)$")
_SHELL_FENCE = re.compile(r"\s*(?:```|~~~)\s*(?:bash|sh|shell|zsh|console|powershell)\b")
# Each pattern, with what the path of a file that it matches holds.
_TEST_FILES = {
    "**/tests/**": "/tests/",
    "**/test/**": "/test/",
    "**/__tests__/**": "/__tests__/",
    "**/*.test.*": ".test.",
    "**/*.spec.*": ".spec.",
    "**/*_test.*": "_test.",
    "**/*_spec.*": "_spec.",
    "**/test_*": "/test_",
}


class Scopes:
    """Judges `paths:` patterns against one project."""

    def __init__(self, tree: ProjectTree, loaded_share: LoadedShare) -> None:
        self._tree = tree
        self._loaded_share = loaded_share

    def of_reference(self, heading: str, lines: Sequence[Line]) -> RuleScope | None:
        """The files that a section describes. It leaves no pointer, so it must not be needed sooner."""
        if _is_needed_beforehand(lines):
            return None
        return self._if_narrow(self._named_by_heading(heading, lines) or self._named_by_lines(lines))

    def of_subject(self, heading: str, lines: Sequence[Line]) -> RuleScope | None:
        """The files that the orders under a heading hold for."""
        patterns = (
            self._named_by_heading(heading, lines) or self._tests(heading) or self._namesakes(heading, lines)
        )
        return self._if_narrow(patterns)

    def _named_by_heading(self, heading: str, lines: Sequence[Line]) -> tuple[str, ...]:
        """A file type or folder that it spells out, or a folder of its name that holds the text's paths."""
        file_types = _FILE_TYPE.findall(heading)
        if len(file_types) == 1:
            return (f"**/*{file_types[0]}",)
        for path in _SPELLED_PATH.findall(heading):
            folder = path.rstrip("/") + "/"
            if self._holds(_SOURCE, folder):
                return (f"{folder}**",)
        words = _WORD.findall(heading.lower())
        for folder in self._common_folders(lines):
            if PurePosixPath(folder).name.lower() in words and self._holds(_CODE, folder):
                return (f"{folder}**",)
        return ()

    def _named_by_lines(self, lines: Sequence[Line]) -> tuple[str, ...]:
        """The folder that most lines of a section name, as those of a list of its files do."""
        written = [line for line in lines if line.kind in ("text", "code")]
        for folder in self._common_folders(lines):
            naming = sum(folder in line.text for line in written)
            if naming >= LEAST_MENTIONS and naming > len(written) / 2:
                return (f"{folder}**",)
        return ()

    def _tests(self, heading: str) -> tuple[str, ...]:
        if not headings.TESTS.search(heading):
            return ()
        return tuple(pattern for pattern in _TEST_FILES if self._file_counts[pattern])

    def _namesakes(self, heading: str, lines: Sequence[Line]) -> tuple[str, ...]:
        """The folders named after a heading's part, as `api/` for "API rules", if most paths lie in them."""
        words = _WORD.findall(heading.lower())
        parts = {word.removesuffix("s") for word in words if headings.PART.fullmatch(word)}
        folders = [folder for part in sorted(parts) for folder in self._outermost_by_name.get(part, ())]
        mentions = self._mentions(lines)
        inside = [path for path in mentions if path.startswith(tuple(folders))]
        if len(folders) > MOST_NAMESAKES or len(inside) <= len(mentions) / 2:
            return ()
        return tuple(f"{folder}**" for folder in folders if self._holds(_CODE, folder))

    def _holds(self, kind: re.Pattern[str], folder: str) -> bool:
        """Orders about a folder of data are for the code that uses it, so its rule would never load."""
        if folder not in self._tree.names:
            return False
        return any(kind.search(path) for path in self._tree.paths() if path.startswith(folder))

    def _if_narrow(self, patterns: tuple[str, ...]) -> RuleScope | None:
        if not any(self._file_counts[pattern] for pattern in patterns):
            return None
        share = self._share(patterns)
        if share is None or share > NARROW:
            return None
        return RuleScope(patterns, share)

    def _share(self, patterns: tuple[str, ...]) -> float | None:
        logged = self._loaded_share(patterns)
        if logged is not None:
            return logged
        if not self._tree.complete:
            return None
        # Assets can outnumber the code, in which the work is done.
        return max(_part_of(counts, patterns) for counts in (self._file_counts, self._code_counts))

    def _common_folders(self, lines: Sequence[Line]) -> list[str]:
        """The folders that hold nearly every path mentioned, deepest first."""
        mentions = self._mentions(lines)
        votes = Counter(folder for path in mentions for folder in _folders_along(path))
        common = [folder for folder, count in votes.items() if count >= PLAINLY * len(mentions)]
        return sorted(common, key=len, reverse=True)

    def _mentions(self, lines: Sequence[Line]) -> list[str]:
        return [path for line in lines for path in _PATH.findall(line.text) if self._is_known(path)]

    def _is_known(self, path: str) -> bool:
        return next(_folders_along(path)) in self._tree.names

    @cached_property
    def _outermost_by_name(self) -> dict[str, list[str]]:
        """Folders by their name in the singular. One inside another of its name is left out."""
        by_name: dict[str, list[str]] = {}
        for folder in filter(_PLAIN_FOLDER.fullmatch, self._tree.names):
            *outer, name = (name.removesuffix("s") for name in folder.lower().rstrip("/").split("/"))
            if name not in outer:
                by_name.setdefault(name, []).append(folder)
        return by_name

    @cached_property
    def _file_counts(self) -> Counter[str]:
        return _matches_per_pattern(self._tree.names)

    @cached_property
    def _code_counts(self) -> Counter[str]:
        code = {folder: list(filter(_CODE.search, names)) for folder, names in self._tree.names.items()}
        return _matches_per_pattern(code)


def _matches_per_pattern(names_by_folder: Mapping[str, list[str]]) -> Counter[str]:
    """How many files the pattern of each folder and of each file type matches."""
    counts: Counter[str] = Counter()
    for folder, names in names_by_folder.items():
        for ancestor in ["", *_folders_along(folder)]:
            counts[f"{ancestor}**"] += len(names)
        counts.update(f"**/*.{name.rpartition('.')[2]}" for name in names)
        counts.update(filter(None, (_test_pattern(f"/{folder}{name}") for name in names)))
    return counts


def _test_pattern(path: str) -> str | None:
    """The first that matches, so that no file counts twice."""
    return next((pattern for pattern, mark in _TEST_FILES.items() if mark in path), None)


def _part_of(counts: Counter[str], patterns: Sequence[str]) -> float:
    return sum(counts[pattern] for pattern in patterns) / (counts["**"] or 1)


def _folders_along(path: str) -> Iterator[str]:
    """`a/` and `a/b/`, for `a/b/`."""
    for slash in re.finditer("/", path):
        yield path[: slash.end()]


def _is_needed_beforehand(lines: Sequence[Line]) -> bool:
    """Running a command loads no rule, and an index of documents is read before any of them."""
    has_commands = any(_SHELL_FENCE.match(line.text) for line in lines)
    return has_commands or sum(".md" in line.text for line in lines) >= LEAST_MENTIONS
