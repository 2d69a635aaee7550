"""What a git repository shares: in the working tree, and at a revision."""

import errno
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from subprocess import Popen
from typing import NamedTuple

from claude_audit.domain.place import Place
from claude_audit.domain.problem import UsageError
from claude_audit.system.files import Files, Kind, Refused, check_size
from claude_audit.system.programs import Programs

MOST_LINK_HOPS = 40


class Shared:
    """Says whether a path is one that every clone has."""

    def __init__(self, place: Place, programs: Programs) -> None:
        self.top = place.repository
        self.failure: OSError | None = None
        self._ignored: set[Path] = set()
        if place.git_root:
            try:
                options = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
                names = programs.git(self.top, "ls-files", *options).split(b"\0")
                self._ignored = {self.top / os.fsdecode(name) for name in names if name}
            except OSError as error:
                self.failure = error

    def by_name(self, path: Path) -> bool:
        return (
            path.is_relative_to(self.top)
            and not fnmatchcase(path.name, "*.local.*")
            and not (self._ignored and self._ignored.intersection((path, *path.parents)))
        )

    def view(self, files: Files) -> Callable[[Path], bool]:
        return lambda path: self.by_name(path) and self.by_name(files.real(path))


class _Blob(NamedTuple):
    id: bytes
    size: int
    is_link: bool


class RevisionFiles(Files):
    """The repository at a revision. What it does not share, and submodules, still come from disk."""

    def __init__(self, shared: Shared, listing: bytes, reader: Popen[bytes]) -> None:
        super().__init__()
        self._shared = shared
        self._reader = reader
        self._blobs: dict[str, _Blob] = {}
        self._folders: dict[str, dict[str, bool]] = {"": {}}
        self._submodules: list[Path] = []
        for row in filter(None, listing.split(b"\0")):
            details, _, raw_name = row.partition(b"\t")
            (mode, kind, blob_id, size), name = details.split(), os.fsdecode(raw_name)
            parent, _, base = name.rpartition("/")
            self._folders.setdefault(parent, {})[base] = kind != b"blob"
            if kind == b"blob":
                self._blobs[name] = _Blob(blob_id, int(size) if size.isdigit() else 0, mode == b"120000")
            elif kind == b"commit":
                self._submodules.append(shared.top / name)

    def real(self, path: Path) -> Path:
        done, rest, hops = Path(path.anchor), list(reversed(path.parts[1:])), 0
        while rest and hops <= MOST_LINK_HOPS:
            part = rest.pop()
            step = done.parent if part == ".." else done / part
            if (target := self._link_target(step)) is None:
                done = step
            else:
                rest += reversed(target.parts)  # an absolute target restarts at its anchor
                hops += 1
        return path if hops > MOST_LINK_HOPS else done

    def _link_target(self, path: Path) -> Path | None:
        if (name := self._name(path)) is None:
            return path.readlink() if os.path.islink(path) else None
        blob = self._blobs.get(name)
        return Path(os.fsdecode(self._content(blob))) if blob and blob.is_link else None

    def _name(self, real: Path) -> str | None:
        """The path's name in the revision, or None if the disk answers for it."""
        if not real.is_relative_to(self._shared.top) or any(map(real.is_relative_to, self._submodules)):
            return None
        name = "/".join(real.relative_to(self._shared.top).parts)
        return name if name in self._blobs or name in self._folders or self._shared.by_name(real) else None

    def _kind(self, path: Path) -> Kind | None:
        if (name := self._name(real := self.real(path))) is None:
            return super()._kind(real)
        if name in self._blobs and self._blobs[name].is_link:
            raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
        if name in self._blobs:
            return "file"
        return "folder" if name in self._folders or self._unshared(real) else None

    def _entries(self, folder: Path) -> list[tuple[str, bool]]:
        if (name := self._name(real := self.real(folder))) is None:
            return super()._entries(real)
        return list((self._unshared(real) | self._folders.get(name, {})).items())

    def _unshared(self, folder: Path) -> dict[str, bool]:
        on_disk = super()._entries(folder) if os.path.isdir(folder) else []
        return {name: is_folder for name, is_folder in on_disk if not self._shared.by_name(folder / name)}

    def _read(self, path: Path, limit: int) -> bytes:
        if (name := self._name(self.real(path))) is None:
            return super()._read(path, limit)
        check_size(self._blobs[name].size, limit)
        return self._content(self._blobs[name])

    def _content(self, blob: _Blob) -> bytes:
        assert self._reader.stdin and self._reader.stdout
        self._reader.stdin.write(blob.id + b"\n")
        self._reader.stdin.flush()
        if b" blob " not in self._reader.stdout.readline():
            raise UsageError(
                "--base: this partial clone lacks a file of that revision. Clone without --filter."
            )
        return self._reader.stdout.read(blob.size + 1)[:-1]


@contextmanager
def at_revision(place: Place, shared: Shared, programs: Programs, revision: str) -> Iterator[Files]:
    if not place.git_root:
        raise UsageError("--base needs a git repository, and this folder is in none.")
    try:
        shallow = programs.git(shared.top, "rev-parse", "--is-shallow-repository").strip() == b"true"
    except OSError as error:
        raise UsageError(f"--base cannot read the repository: {error}.") from None
    try:
        tree = programs.git(shared.top, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{tree}}")
        listing = programs.git(shared.top, "ls-tree", "-r", "-t", "-l", "-z", tree.decode().strip())
    except Refused:
        hint = " This clone is shallow: fetch it first, or check out with fetch-depth: 0." if shallow else ""
        raise UsageError(f"--base: unknown revision {revision!r}.{hint}") from None
    with programs.start_git(shared.top, "cat-file", "--batch") as reader:
        yield RevisionFiles(shared, listing, reader)
