"""Standard output and standard error."""

import os
import shutil
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

PIPE_WIDTH = 100
QUIET_SECONDS = 1.0


def width() -> int:
    return max(40, shutil.get_terminal_size((PIPE_WIDTH, 0)).columns)


def wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def write(text: str) -> None:
    try:
        sys.stdout.write(f"{text}\n")
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has had enough, which changes no verdict. Python would flush again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def complain(message: str) -> None:
    from claude_audit.render.text import plain

    sys.stderr.write(f"claude-audit: {plain(message)}\n")


@contextmanager
def progress() -> Iterator[None]:
    """On a terminal, a run that takes over a second shows that it is alive."""
    if not sys.stderr.isatty():
        yield
        return
    started, done = time.monotonic(), threading.Event()

    def tick() -> None:
        if done.wait(QUIET_SECONDS):
            return
        while not done.wait(0.1):
            sys.stderr.write(f"\rReading logs and counting tokens… {time.monotonic() - started:.1f} s")
            sys.stderr.flush()
        sys.stderr.write("\r" + " " * 50 + "\r")

    ticker = threading.Thread(target=tick, daemon=True)
    ticker.start()
    try:
        yield
    finally:
        done.set()
        ticker.join()
