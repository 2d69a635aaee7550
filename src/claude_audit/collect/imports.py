"""Follows a memory file's @imports as Claude Code does, and says why one does not load."""

import re
from pathlib import Path, PurePath

from msgspec.structs import replace

from claude_audit.collect.memory_text import (
    MOST_AT_SIGNS,
    Reference,
    parse_memory,
    scope_mistake,
    scoping_patterns,
)
from claude_audit.domain.memory import LARGEST_MEMORY_FILE, BrokenImport, Loading, MemoryFile, MemoryKind
from claude_audit.domain.origin import Origin, Scope
from claude_audit.domain.place import Place
from claude_audit.domain.settings import Settings
from claude_audit.formats.globs import expand_braces, matches
from claude_audit.formats.loose import strings
from claude_audit.system.files import Files, TooLarge

MOST_HOPS = 4
IMPORTED_EXTENSIONS = frozenset(
    """md txt text json yaml yml toml xml csv html htm css scss sass less js ts tsx jsx mjs cjs mts cts py pyi
    pyw rb erb rake go rs java kt kts scala c cpp cc cxx h hpp hxx cs swift sh bash zsh fish ps1 bat cmd env
    ini cfg conf config properties sql graphql gql proto vue svelte astro ejs hbs pug jade php pl pm lua r
    dart ex exs erl hrl clj cljs cljc edn hs lhs elm ml mli f f90 f95 for cmake make makefile gradle sbt rst
    adoc asciidoc org tex latex lock log diff patch""".split()  # noqa: SIM905
)
# Handles, decorators, npm scopes and `@/` aliases are none of these.
_PATH_LIKE = re.compile(
    r"(?:\.\.?|~)/.*|.*\.(?:md|mdx|mdc|markdown|txt|json|ya?ml|toml|rst)(?:[:?].*)?", re.IGNORECASE
)


class Loader:
    """Loads each real path once, depth first."""

    def __init__(self, files: Files, place: Place, settings: Settings) -> None:
        self._files = files
        self._place = place
        self._approved = settings.project_state("hasClaudeMdExternalIncludesApproved") is True
        self._excludes = _exclude_patterns(files, settings)
        self._failures: list[tuple[Path, BrokenImport]] = []
        self.seen: set[Path] = set()

    def broken_imports(self, loaded: set[Path]) -> list[BrokenImport]:
        """One for each place that names a file which loads by no other route."""
        unique: dict[tuple[Origin, str], BrokenImport] = {}
        for real, failure in self._failures:
            if real not in loaded:
                unique.setdefault((failure.origin, failure.target.rstrip(".,;:!?)]}")), failure)
        return list(unique.values())

    def is_new(self, path: Path) -> bool:
        return self._files.kind(path) not in (None, "folder") and self._files.real(path) not in self.seen

    def load(
        self, path: Path, scope: Scope, kind: MemoryKind, loading: Loading = "startup", depth: int = 0
    ) -> list[MemoryFile]:
        if not self.is_new(path):
            return []
        real = self._files.real(path)
        file = MemoryFile(path, scope, kind, "never", depth=depth, real=real)
        if scope != "managed" and any(matches(p, x.as_posix()) for p in self._excludes for x in {path, real}):
            return [replace(file, reason="in claudeMdExcludes")]
        is_linked_rule = kind == "rule" and real != path and self._files.kind(path) == "file"
        if is_linked_rule and self._needs_approval(real, scope):
            cause = "Claude Code ignores this rule: it links out of the starting folder"
            self._files.report(Origin(path), cause, "Approve external imports, or put a copy")
            return [replace(file, reason="a link that leaves the project, and is not approved")]
        self.seen.add(real)
        try:
            data = self._files.read(path, LARGEST_MEMORY_FILE) or b""
        except TooLarge:
            return [replace(file, reason="over 4 MiB", oversize=True)]
        except OSError as error:
            self._files.report_failure(path, error)
            return []
        if b"\0" in data:
            self._files.report_encoding(path)
        text, references, page = parse_memory(data.decode("utf-8", "replace"))
        if not text:
            return []
        file = replace(file, text=text, loading=loading)
        if kind == "rule" and scoping_patterns(paths := page.fields.get("paths")):
            file = replace(file, loading="on-demand", reason=f"paths: {', '.join(strings(paths))}")
        elif kind == "rule" and depth == 0:
            file = replace(file, scope_mistake=scope_mistake(page))
        loaded = [file]
        if references is None:
            cause = f"Imports not followed: the file is over the limit of {MOST_AT_SIGNS:,} @ signs"
            self._files.report(Origin(path), cause, unread=True)
        for reference in dict.fromkeys(references or ()):
            target = self._place.expand(reference.target, real.parent)
            if not (obstacle := self._obstacle(reference, target, scope, depth)):
                if reference.is_import:
                    loaded += self.load(target, scope, kind, loading, depth + 1)
            elif reference.meant and self._is_worth_naming(reference, target):
                failure = BrokenImport(Origin(path, reference.line), reference.target, *obstacle)
                self._failures.append((self._files.real(target), failure))
        return loaded

    def _needs_approval(self, real: Path, scope: Scope) -> bool:
        return scope != "user" and not self._approved and not real.is_relative_to(self._place.cwd)

    def _is_worth_naming(self, reference: Reference, target: Path) -> bool:
        if self._place.project_only and not (
            target.is_relative_to(self._place.repository) and ".local." not in target.name
        ):
            return False  # whether it loads differs from machine to machine
        if "\0" in reference.target:
            return False
        return self._files.kind(target) == "file" or (
            reference.is_import and bool(_PATH_LIKE.fullmatch(reference.target))
        )

    def _obstacle(
        self, reference: Reference, target: Path, scope: Scope, depth: int
    ) -> tuple[str, str] | None:
        """Why the reference loads nothing, and the fix."""
        kind, extension = self._files.kind(target), PurePath(reference.target).suffix[1:].lower()
        if not reference.is_import:
            return (
                "it is not read as an import",
                f"Write it as @./{reference.target.removeprefix('./')} between spaces, outside HTML",
            )
        if kind is None:
            return "there is no such file", "Correct or remove the import"
        if kind == "folder":
            return "it is a folder", "Import the files one by one"
        if extension and extension not in IMPORTED_EXTENSIONS:
            return (
                f".{extension} files are not imported",
                "Rename the file to .md or .txt, and update the import",
            )
        if depth >= MOST_HOPS:
            return f"it is over {MOST_HOPS} imports deep", "Import it from CLAUDE.md instead"
        if self._needs_approval(self._files.real(target), scope):
            return (
                "it is outside the starting folder, and not approved",
                "Approve external imports, or remove the import",
            )
        return None


def _exclude_patterns(files: Files, settings: Settings) -> list[str]:
    patterns = []
    for layer in settings.layers:
        for index, pattern in enumerate(strings(layer.data.get("claudeMdExcludes"))):
            origin = layer.origin("claudeMdExcludes", index)
            try:
                patterns += expand_braces(pattern)
            except ValueError as error:
                files.report(origin, f"A pattern in claudeMdExcludes was not applied: {error}", unread=True)
            if not re.match(r"[/*{]|[A-Za-z]:", pattern):
                cause = "A pattern in claudeMdExcludes matches nothing: paths are matched from the root"
                files.report(origin, cause, "Start the pattern with **/")
    return patterns
