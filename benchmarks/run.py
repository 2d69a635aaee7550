"""Times every command and format, beside the peers that are on PATH.

    .venv/bin/python -m benchmarks.run [--large HOME] [--medium HOME] [--runs N]

A HOME has its project in code/proj. Without one, the benchmark makes logs of the same size.
Commands that are compared run in turn, with an empty environment and a scratch home.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

from benchmarks import inputs
from scripts.generate_docs import EXAMPLE, EXAMPLE_ARGUMENTS
from tests.machine import PROGRAM, Machine

PEERS = {"kvleak": ["--json"], "ccusage": ["claude", "session", "--offline", "--json"]}
VIEWS = [
    *(f"--format {name}" for name in ("table", "markdown", "json", "sarif", "github", "html")),
    *(f"usage --by {by}" for by in ("day", "project", "session", "model", "source")),
    *("session", "memory", "explain", "--help", "--version"),
]
LIBRARIES = """
import cronsim, ctok, markdown_it, msgspec, rich.cells, typer, yaml
from pydantic import BaseModel, TypeAdapter
ctok.token_count("word", "4.8")
"""


def measure(runs, *jobs):
    """The median seconds and the largest process's MB for each (command, home, folder)."""
    results = [[] for _ in jobs]
    for _ in range(runs + 1):
        for (command, home, folder), samples in zip(jobs, results, strict=True):
            with tempfile.TemporaryDirectory() as cache:
                stand_in = Machine(cache)  # its crontab is found before the real one
                env = {"HOME": str(home), "CLAUDE_AUDIT_ROOT": str(home), "XDG_CACHE_HOME": cache}
                env["PATH"] = stand_in.env["PATH"]
                start = time.perf_counter()
                process = subprocess.Popen(
                    command, cwd=folder, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
                )
                _, status, usage = os.wait4(process.pid, 0)
                samples.append(
                    (
                        time.perf_counter() - start,
                        usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1024),
                    )
                )
            if os.waitstatus_to_exitcode(status) not in (0, 1):
                sys.exit(f"failed: {command}")
    return [(median(s for s, _ in samples[1:]), max(mb for _, mb in samples)) for samples in results]


def made(make, *arguments):
    """A home, made in another process: children would inherit this one's peak memory."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(make, *arguments).result().home


def table(*rows):
    print(
        *(f"| {' | '.join(row)} |" for row in (rows[0], ["---"] * len(rows[0]), *rows[1:])),
        "",
        sep="\n",
        flush=True,
    )


def in_home(home, *command):
    return list(map(str, command)), home, home / "code/proj"


def against_peers(runs, homes):
    peers = {name: [path, *arguments] for name, arguments in PEERS.items() if (path := shutil.which(name))}
    rows = []
    for home in homes:
        size = sum(path.stat().st_size for path in (home / ".claude/projects").rglob("*.jsonl"))
        ours, *others = measure(
            runs, in_home(home, PROGRAM), *(in_home(home, *command) for command in peers.values())
        )
        ratios = [f"{seconds:.2f} s; ours is {ours[0] / seconds:.2f}×" for seconds, _ in others]
        rows.append([f"{size / 1e6:,.0f} MB", f"{ours[0]:.2f} s, {ours[1]:.0f} MB", *ratios])
    table(["Logs", "claude-audit", *peers], *rows)


def against_imports(runs, scratch):
    machine = inputs.logs(scratch / "small", 0).commit({"README.md": ""})
    commands = {"The example": EXAMPLE_ARGUMENTS, "--scope project": ["--scope", "project"]}
    commands["--scope project --base HEAD"] = ["--scope", "project", "--base", "HEAD"]
    jobs = (in_home(machine.home, PROGRAM, *arguments) for arguments in commands.values())
    (floor, _), *times = measure(runs, in_home(machine.home, sys.executable, "-c", LIBRARIES), *jobs)
    rows = (
        [name, f"{seconds:.2f} s", f"{seconds / floor:.2f}×"]
        for name, (seconds, _) in zip(commands, times, strict=True)
    )
    table(["Run", "Time", f"Against imports alone ({floor:.2f} s)"], *rows)


def scaling(runs, scratch):
    makers = {
        "Sessions, 40 → 400": (inputs.logs, 40),
        "Requests in one session, 2,000 → 20,000": (inputs.one_session, 2000),
        "Rules, skills and agents, 200 → 2,000 each": (inputs.listings, 200),
        "Import chains, 100 → 1,000": (inputs.imports, 100),
    }
    rows = []
    for number, (name, (make, size)) in enumerate(makers.items()):
        homes = [made(make, scratch / f"scale-{number}-{times}", size * times) for times in (1, 10)]
        one, ten = measure(runs, *(in_home(home, PROGRAM) for home in homes))
        rows.append(
            [
                name,
                f"{one[0]:.2f} → {ten[0]:.2f} s",
                f"{ten[0] / one[0]:.1f}×",
                f"{one[1]:.0f} → {ten[1]:.0f} MB",
            ]
        )
    table(["Ten times the input", "Time", "Ratio", "Memory"], *rows)


def every_view(runs, large):
    rows = []
    for view in VIEWS:
        example = ([PROGRAM, *EXAMPLE_ARGUMENTS, *view.split()], large, EXAMPLE)
        small, big = measure(runs, example, in_home(large, PROGRAM, *view.split()))
        rows.append([f"`{view}`", f"{small[0]:.2f} s", f"{big[0]:.2f} s, {big[1]:.0f} MB"])
    table(["Command", "The example", "The large logs"], *rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--large", type=Path)
    parser.add_argument("--medium", type=Path)
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        large = options.large or made(inputs.logs, scratch / "large", 1400)
        medium = options.medium or made(inputs.logs, scratch / "medium", 350)
        against_peers(options.runs, [large.resolve(), medium.resolve()])
        against_imports(options.runs, scratch)
        scaling(options.runs, scratch)
        every_view(options.runs, large.resolve())


if __name__ == "__main__":
    main()
