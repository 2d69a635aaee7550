"""Reads many sessions side by side. Plain pipes need no lock, socket or temporary file."""

import gc
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from claude_audit.domain.logs import Session, Window
from claude_audit.logs.sessions import SessionFiles, read_session
from claude_audit.system.files import MIB

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

BYTES_PER_WORKER = 12 * MIB  # less is read sooner than a process starts
MOST_WORKERS = 8
START_METHOD = "fork" if sys.platform == "linux" else "spawn"
# Lines are not strictly in order, so a file is skipped only well before the window.
ORDER_SLACK = 86_400

type Folders = tuple[Path, ...] | None

_decode = msgspec.msgpack.Decoder(tuple[int, Session | None]).decode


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
    by_size = list(enumerate(sorted(found, key=lambda files: -files.size)))
    shares = [by_size[index::count] for index in range(count)]
    try:
        for share, next_share in zip(shares, [*shares[1:], shares[0]], strict=True):
            receiver, sender = context.Pipe(duplex=False)
            # A worker that is done helps its neighbour from the far end, which balances without a lock.
            arguments = (share + next_share[::-1], folders, sender, receiver)
            process = context.Process(target=_work, args=arguments, daemon=True)  # type: ignore[attr-defined]
            process.start()
            workers.append((process, receiver))
            sender.close()
        yield _results([receiver for _, receiver in workers], len(found))
    finally:
        for process, _ in workers:
            process.kill()
        for process, receiver in workers:
            process.join()
            receiver.close()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _work(
    tasks: list[tuple[int, SessionFiles]], folders: Folders, sender: "Connection", receiver: "Connection"
) -> None:
    receiver.close()  # so that the pipe breaks if the parent dies
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends its workers
    gc.disable()
    if sys.platform != "win32":
        os.nice(5)  # the parent's work cannot be shared out, so it goes first
    rows: SimpleQueue[bytes | None] = SimpleQueue()

    def send() -> None:
        """On a thread, or a full pipe would stall the reading while the parent is busy."""
        with suppress(OSError):
            for row in iter(rows.get, None):
                sender.send_bytes(row)
        os._exit(0)

    thread = Thread(target=send)
    thread.start()
    # The parent reports a missing result. A traceback from here could quote a log.
    with suppress(Exception):
        for number, files in tasks:
            rows.put(msgspec.msgpack.encode((number, read_session(files, folders))))
    rows.put(None)
    thread.join()


def _results(receivers: "list[Connection]", expected: int) -> Iterator[Session]:
    from multiprocessing.connection import wait

    missing, texts = set(range(expected)), dict[str, str]()
    while missing:
        if not receivers:
            raise ChildProcessError("a worker died, and totals without its share would be wrong")
        ready = wait(receivers)
        for receiver in [receiver for receiver in receivers if receiver in ready]:
            try:
                while missing and receiver.poll():
                    number, session = _decode(receiver.recv_bytes())
                    if session and number in missing:
                        for server in session.observed.servers.values():  # most repeat the same schemas
                            server.schemas = texts.setdefault(server.schemas, server.schemas)
                        yield session
                    missing.discard(number)
            except (EOFError, OSError):
                receivers.remove(receiver)
    for receiver in receivers:
        receiver.close()  # which ends its worker
