"""Checks what the audit holds true against a real Claude Code, and reports where it differs.

    .venv/bin/python -m scripts.replay_cases VERSION [--only REGEX] [--record]

The steps are the observed setups of fixtures/cases, each kind of edit that a fix can hold (edits/...),
and /claude-audit (plugin/...).

It installs that version from npm into a temporary folder. Each step then runs in a scratch home,
with an empty environment, in a network namespace that has only a mock API on loopback.
It needs Linux, npm, uv, unshare and iproute2.
"""

import argparse
import re
import sys
from itertools import chain
from pathlib import Path

from scripts.replay import sandbox
from scripts.replay.client import Client, scratch_root
from scripts.replay.effects import effect_steps
from scripts.replay.plugin import fill_uv_cache, plugin_steps
from scripts.replay.setups import record, setup_steps
from scripts.replay.steps import run_steps


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("version")
    parser.add_argument("--only", default="", metavar="REGEX", help="the steps to run, by name")
    parser.add_argument("--record", action="store_true", help="store the client's answers in untidy.json")
    # These two are set for the run inside the namespace.
    parser.add_argument("--binary", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--uv-cache", type=Path, help=argparse.SUPPRESS)
    return parser.parse_args()


def prepare_and_enter(options: argparse.Namespace) -> int:
    """Fetches all that the replay needs, then starts this program again with no network."""
    with scratch_root() as folder:
        binary = sandbox.install_client(options.version, folder)
        uv_cache = folder / "uv"
        fill_uv_cache(uv_cache)
        again = [sys.executable, "-m", "scripts.replay_cases", *sys.argv[1:]]
        return sandbox.run_without_network([*again, f"--binary={binary}", f"--uv-cache={uv_cache}"])


def replay(options: argparse.Namespace) -> int:
    """Runs the chosen steps. The status is 1 if any differs."""
    sandbox.start_loopback()
    client = Client(options.binary)
    if options.record:
        record(client, options.only)
    steps = chain(setup_steps(client), effect_steps(client), plugin_steps(client, options.uv_cache))
    all_agree = run_steps((name, step) for name, step in steps if re.search(options.only, name))
    return 0 if all_agree else 1


def main() -> int:
    options = read_options()
    if options.binary:
        return replay(options)
    return prepare_and_enter(options)


if __name__ == "__main__":
    sys.exit(main())
