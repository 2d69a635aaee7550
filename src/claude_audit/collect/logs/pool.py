"""Reads many sessions side by side. Plain pipes need no lock, socket or temporary file."""

import gc
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from claude_audit.collect.files import MIB
from claude_audit.collect.logs.sessions import SessionFiles, read_session
from claude_audit.model.logs import Session, Window

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

BYTES_PER_WORKER = 12 * MIB  # less is read sooner than a process starts
MOST_WORKERS = 8
START_METHOD = "fork" if sys.platform == "linux" else "spawn"
# Lines are not strictly in order, so a file is skipped only well before the window.
ORDER_SLACK = 86_400

type Folders = tuple[Path, ...] | None

_decode = msgspec.msgpack.Decoder(Session).decode


class Reading(NamedTuple):
    newest: list[Session]  # read already: they fix where the window starts
    rest: Iterator[Session]
    in_background: bool


@contextmanager
def read_window(found: list[SessionFiles], folders: Folders, window: Window) -> Iterator[Reading]:
    """Reads the sessions that can reach into the window. `found` is newest first."""
    newest: list[Session] = []
    unread = iter(found)
    for files in unread:
        newest += filter(None, [read_session(files, folders)])
        if newest and newest[-1].chains:
            break
    cutoff = window.cutoff(max((session.end for session in newest), default=0)) - ORDER_SLACK
    rest = [files for files in unread if files.end >= cutoff]
    count = min(_cores(), MOST_WORKERS, len(rest), sum(files.size for files in rest) // BYTES_PER_WORKER)
    if count < 2:
        yield Reading(newest, filter(None, (read_session(files, folders) for files in rest)), False)
    else:
        with _workers(rest, folders, count) as results:
            yield Reading(newest, results, True)


@contextmanager
def _workers(found: list[SessionFiles], folders: Folders, count: int) -> Iterator[Iterator[Session]]:
    from multiprocessing import get_context

    context, workers = get_context(START_METHOD), []
    by_size = sorted(found, key=lambda files: -files.size)
    try:
        for index in range(count):
            receiver, sender = context.Pipe(duplex=False)
            arguments = (by_size[index::count], folders, sender, receiver)
            process = context.Process(target=_work, args=arguments, daemon=True)  # type: ignore[attr-defined]
            process.start()
            workers.append((process, receiver))
            sender.close()
        yield _results([receiver for _, receiver in workers])
    finally:
        for process, receiver in workers:
            process.kill()
            process.join()
            receiver.close()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _work(share: list[SessionFiles], folders: Folders, sender: "Connection", receiver: "Connection") -> None:
    receiver.close()  # so that the pipe breaks if the parent dies
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends its workers
    gc.disable()
    # Sending waits until the end: a full pipe would stall the work while the parent is busy.
    rows = [msgspec.msgpack.encode(session) for files in share if (session := read_session(files, folders))]
    with suppress(BrokenPipeError):
        for row in (*rows, b""):
            sender.send_bytes(row)


def _results(receivers: "list[Connection]") -> Iterator[Session]:
    """Raises EOFError if a worker died: totals without its share would be wrong."""
    from multiprocessing.connection import wait

    texts: dict[str, str] = {}
    while receivers:
        ready = wait(receivers)
        receiver = next(receiver for receiver in receivers if receiver in ready)
        receivers.remove(receiver)
        for session in map(_decode, iter(receiver.recv_bytes, b"")):
            for server in session.observed.servers.values():  # most sessions repeat the same schemas
                server.schemas = texts.setdefault(server.schemas, server.schemas)
            yield session
