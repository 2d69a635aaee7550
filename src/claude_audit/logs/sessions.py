"""Finds the files of each session, and reads one session's files into rows."""

import json
import os
import re
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec
from msgspec.structs import replace

from claude_audit.claude_code.folders import LONGEST_SLUG, slug
from claude_audit.domain.logs import Chain, Observed, Session, Skipped
from claude_audit.domain.place import Place
from claude_audit.formats.loose import typed
from claude_audit.logs.reader import Reader
from claude_audit.logs.stream import LONGEST_LINE, RecordStream
from claude_audit.system.files import MIB, Files, cause_of, open_regular

SUFFIXES = (".jsonl", ".jsonl.record")
TAIL_BYTES = (4096, 262_144)  # the second, if no whole dated line is in the first
UNKNOWN_END = float("inf")  # such a session is always read
_SUBAGENTS = re.compile(r"[/\\]subagents[/\\]")


class SessionFiles(NamedTuple):
    main: str  # it may be gone, and have left its subagents
    paths: list[str]
    size: int
    end: float  # the time of its last dated line


class _Envelope(msgspec.Struct, gc=False):
    timestamp: datetime | None = None
    cwd: str | None = None
    entrypoint: str | None = None
    sessionId: str | None = None


_decode_envelope = msgspec.json.Decoder(_Envelope).decode


def project_folders(place: Place) -> tuple[Path, ...]:
    """Sessions started in or below these belong to the project."""
    inside = place.cwd.relative_to(place.repository)
    return tuple(dict.fromkeys([place.cwd, *(tree / inside for tree in place.worktrees)]))


def log_folders(files: Files, place: Place, renamed: str | None) -> list[Path]:
    """Folder names are lossy, so these are only candidates: each session's own cwd decides."""
    prefixes = tuple(slug(folder)[:LONGEST_SLUG] for folder in project_folders(place))
    return [
        f
        for f in files.children(place.config / "projects")
        if f.name.startswith(prefixes) or f.name == renamed
    ]


def find_sessions(files: Files, tops: list[Path]) -> list[SessionFiles]:
    """Newest first, as far as the ends of the files tell."""
    groups: dict[str, list[str]] = {}
    for path in dict.fromkeys(path for top in tops for path in _log_files(files, top)):
        session, *subagent = _SUBAGENTS.split(path, 1) if "subagents" in path else (path,)
        is_subagent = subagent and os.path.basename(path).startswith(("agent-", "calls."))
        groups.setdefault(f"{session}.jsonl" if is_subagent else path, []).append(path)
    found = [_measure(main, sorted(paths, key=lambda path: path != main)) for main, paths in groups.items()]
    return sorted(found, key=lambda s: (s.end != UNKNOWN_END, s.end, s.main), reverse=True)


def _log_files(files: Files, top: Path) -> Iterator[str]:
    if files.kind(top) != "folder":
        if top.name.endswith(SUFFIXES) or files.kind(top):
            yield str(top)
        top = top.with_suffix("") / "subagents"
    pending, entered = [top], set()
    while pending:
        folder = pending.pop()
        if (real := files.real(folder)) in entered:
            continue
        entered.add(real)
        for name, is_folder in files.entries(folder).items():
            if name.endswith(SUFFIXES) and not is_folder:
                if name != "journal.jsonl":
                    yield f"{folder}{os.sep}{name}"
            elif (is_folder or "." not in name) and name not in ("tool-results", "memory"):
                pending.append(folder / name)


def _measure(main: str, paths: list[str]) -> SessionFiles:
    size, end = 0, 0.0
    for path in paths:
        try:
            with open_regular(path, buffering=0) as file:
                size += (length := os.fstat(file.fileno()).st_size)
                for tail in TAIL_BYTES:
                    file.seek(max(0, length - tail))
                    if (last := _last_time(file.read(tail))) != UNKNOWN_END:
                        break
                end = max(end, last)
        except OSError:
            end = UNKNOWN_END  # reading it will name the cause
    return SessionFiles(main, paths, size, end)


def _envelopes(lines: Iterator[bytes]) -> Iterator[_Envelope]:
    for line in lines:
        try:
            yield _decode_envelope(line.removeprefix(b"\xef\xbb\xbf"))
        except (msgspec.DecodeError, RecursionError, UnicodeDecodeError):
            continue


def _last_time(tail: bytes) -> float:
    dated = (line for line in reversed(tail.split(b"\n")) if b'"timestamp"' in line)
    return next(
        (e.timestamp.timestamp() for e in _envelopes(dated) if e.timestamp and e.timestamp.tzinfo),
        UNKNOWN_END,
    )


def _first_envelope(file: BinaryIO) -> _Envelope:
    lines = (line for line in iter(lambda: file.readline(4 * MIB), b"") if b'"cwd"' in line)
    first = next((envelope for envelope in _envelopes(lines) if envelope.cwd), _Envelope())
    file.seek(0)
    return first


def read_session(found: SessionFiles, folders: tuple[Path, ...] | None) -> Session | None:
    """None if the session was started outside `folders`. It reads nothing but its own files."""
    first: _Envelope | None = None
    chains: list[Chain] = []
    skipped: list[Skipped] = []
    observed, agent_types = Observed(), dict[str, str]()
    for path in found.paths:
        name = os.path.basename(path).removesuffix(".jsonl")
        agent_id = name.removeprefix("agent-") if path != found.main or name.startswith("agent-") else None
        reader = Reader(is_subagent=agent_id is not None)
        try:
            with open_regular(path) as file:
                first = first or _first_envelope(file)
                if folders and first.cwd and not _is_inside(first.cwd, folders):
                    return None
                stream = RecordStream(file)
                for records in stream:
                    reader.feed(records)
        except FileNotFoundError:
            continue  # cleaned up since it was listed
        except OSError as error:
            skipped.append(Skipped(_text(path), cause_of(error), 0))
            continue
        skipped += _skipped(path, stream, reader)
        chains += reader.chains(agent_id)
        agent_types |= reader.agent_types
        if agent_id is None:
            observed = reader.observer.observed
        elif agent := _declared_type(path):
            agent_types[agent_id] = agent
    chains = [replace(c, agent=agent_types[c.agent_id]) if c.agent_id in agent_types else c for c in chains]
    first = first or _Envelope()
    own_name = os.path.basename(found.main).removesuffix(".jsonl")
    session_id = first.sessionId if own_name.startswith("agent-") and first.sessionId else own_name
    headless = (first.entrypoint or "").startswith("sdk")
    return Session(_text(session_id), _text(found.main), first.cwd, headless, chains, observed, skipped)


@cache
def _is_inside(cwd: str, folders: tuple[Path, ...]) -> bool:
    return any(map(Path(cwd).is_relative_to, folders))


def _text(path: str) -> str:
    """MessagePack takes no file name that is not UTF-8."""
    return path.encode(errors="replace").decode()


def _skipped(path: str, stream: RecordStream, reader: Reader) -> list[Skipped]:
    kinds = [
        (stream.broken, "not valid UTF-8 JSON", False),
        (stream.too_long, f"over the limit of {LONGEST_LINE // MIB} MiB", False),
        (reader.undated, "a reply without a valid timestamp", False),
        (stream.torn, "still being written", True),
    ]
    return [Skipped(_text(path), cause, lines, harmless) for lines, cause, harmless in kinds if lines]


def _declared_type(path: str) -> str:
    try:
        with open_regular(path.removesuffix(".jsonl") + ".meta.json") as file:
            return _text(typed(str, json.loads(file.read(MIB)), "agentType"))
    except (OSError, ValueError, RecursionError):
        return ""
