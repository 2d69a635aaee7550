"""Finds the one narrow folder or file type that a section is plainly about."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import PurePosixPath

from claude_audit.domain.memory_plan import LoadedShare, RuleScope
from claude_audit.domain.tree import ProjectTree
from claude_audit.memory_plan.outline import Line

NARROW = 0.25  # a wider rule is back in too many requests
PLAINLY = 0.9  # of the paths that a section mentions
LEAST_MENTIONS = 3

_PATH = re.compile(r"(?<![\w./@-])(?:\./)?((?:[\w.-]{1,100}/){1,10})", re.ASCII)
_WORD = re.compile(r"[\w.-]+", re.ASCII)
_FILE_TYPE = re.compile(r"\*(\.[a-z][a-z0-9]{0,9})\b")
_CODE = re.compile(
    r"\.(?:[cm]?[jt]sx?|py|go|rs|rb|php|java|kt|cs|c|cc|cpp|swift|dart|exs?|scala|lua|vue|svelte|gd)$"
)
_OTHER_SOURCE = re.compile(r"\.(?:mdx?|rst|tex|sql|tf|ya?ml|s?css|html|sh|proto)$")
_SHELL_FENCE = re.compile(r"\s*(?:```|~~~)\s*(?:bash|sh|shell|zsh|console|powershell)\b")


class Scopes:
    """Judges `paths:` patterns against one project."""

    def __init__(self, tree: ProjectTree, loaded_share: LoadedShare) -> None:
        self._tree = tree
        self._loaded_share = loaded_share

    def named_by_heading(self, heading: str, lines: Sequence[Line]) -> RuleScope | None:
        """The file type that a heading names, or the folder, if the section's paths lie in it."""
        file_types = [f"**/*{suffix}" for suffix in _FILE_TYPE.findall(heading)]
        if len(file_types) == 1:
            return self._if_narrow(file_types[0], lines)
        words = _WORD.findall(heading.lower())
        for folder in self._common_folders(lines):
            if PurePosixPath(folder).name.lower() in words and self._is_worked_in(folder):
                return self._if_narrow(f"{folder}**", lines)
        return None

    def named_by_lines(self, lines: Sequence[Line]) -> RuleScope | None:
        """The folder that most lines of a section name, as those of a list of its files do."""
        written = [line for line in lines if line.kind in ("text", "code")]
        for folder in self._common_folders(lines):
            naming = sum(folder in line.text for line in written)
            if naming >= LEAST_MENTIONS and naming > len(written) / 2:
                return self._if_narrow(f"{folder}**", lines)
        return None

    def _is_worked_in(self, folder: str) -> bool:
        """Orders about a folder of data are for the code that uses it, so its rule would never load."""
        inside = (path for path in self._tree.paths() if path.startswith(folder))
        return any(_CODE.search(path) or _OTHER_SOURCE.search(path) for path in inside)

    def _if_narrow(self, pattern: str, lines: Sequence[Line]) -> RuleScope | None:
        if not self._file_counts[pattern] or _is_needed_beforehand(lines):
            return None
        share = self._share(pattern)
        if share is None or share > NARROW:
            return None
        return RuleScope(pattern, share)

    def _share(self, pattern: str) -> float | None:
        logged = self._loaded_share([pattern])
        if logged is not None:
            return logged
        if not self._tree.complete:
            return None
        # Assets can outnumber the code, in which the work is done.
        return max(counts[pattern] / (counts["**"] or 1) for counts in (self._file_counts, self._code_counts))

    def _common_folders(self, lines: Sequence[Line]) -> list[str]:
        """The folders that hold nearly every path mentioned, deepest first."""
        mentions = [path for line in lines for path in _PATH.findall(line.text) if self._is_known(path)]
        votes = Counter(folder for path in mentions for folder in _folders_along(path))
        common = [folder for folder, count in votes.items() if count >= PLAINLY * len(mentions)]
        return sorted(common, key=len, reverse=True)

    def _is_known(self, path: str) -> bool:
        return next(_folders_along(path)) in self._tree.names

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
    return counts


def _folders_along(path: str) -> Iterator[str]:
    """`a/` and `a/b/`, for `a/b/`."""
    for slash in re.finditer("/", path):
        yield path[: slash.end()]


def _is_needed_beforehand(lines: Sequence[Line]) -> bool:
    """Running a command loads no rule, and an index of documents is read before any of them."""
    has_commands = any(_SHELL_FENCE.match(line.text) for line in lines)
    return has_commands or sum(".md" in line.text for line in lines) >= LEAST_MENTIONS
