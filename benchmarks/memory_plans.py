"""Makes the edits of each public repository's memory plan, and judges them by what its owner would keep.

    .venv/bin/python -m benchmarks.memory_plans FOLDER

FOLDER holds a checkout, named OWNER+NAME, of some or all repositories of memory_labels.json, each at the
commit given there. They are copied, and stay as they are.

The labels are model-labelled, without sight of any plan. `keep` gives the lines that an owner would refuse to
move behind a pointer: orders that hold for all or most work, and what says what the project is.
"""

import argparse
import json
import shutil
import subprocess
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from tests.edits import apply
from tests.machine import PROGRAM

type Json = dict[str, Any]

LABELS = Path(__file__).with_name("memory_labels.json")
SIZE_RULES = ("memory-file-size", "memory-total-size", "startup-size")


class Outcome(NamedTuple):
    """What one plan did."""

    figures: Counter[str]
    refused: list[str]


def audit(project: Path, *command: str) -> Json:
    """The project's parent is the whole machine."""
    root = str(project.parent)
    options = ["-C", str(project), "--home", root, "--root", root, "--format", "json"]
    run = subprocess.run([PROGRAM, *command, *options], env={"HOME": root}, capture_output=True, check=False)
    return json.loads(run.stdout)


def reds(project: Path) -> set[tuple[str, str]]:
    findings = audit(project)["findings"]
    on_size = [finding for finding in findings if finding["rule"] in SIZE_RULES]
    return {(finding["rule"], finding["subject"]) for finding in on_size if finding["severity"] == "RED"}


def lines_to_keep(file: Path, spans: str) -> set[int]:
    """The numbers in spans such as "3-9,14". A heading outlives its move, in the pointer."""
    texts = file.read_bytes().split(b"\n")
    numbers: set[int] = set()
    for span in spans.split(","):
        first, _, last = span.partition("-")
        numbers.update(range(int(first), int(last or first) + 1))
    written = {number for number, text in enumerate(texts, 1) if text.strip() and not text.startswith(b"#")}
    return numbers & written


def lines_lost(move: Json, keep: dict[Path, set[int]]) -> set[int]:
    kept = keep.get(Path(move["path"]).resolve(), set())
    if move["to"] == "import":
        return kept
    return {number for number in kept if move["edit"]["first_line"] <= number <= move["edit"]["last_line"]}


def follow_plan(project: Path, spans_by_file: dict[str, str]) -> Outcome:
    keep = {project / name: lines_to_keep(project / name, spans) for name, spans in spans_by_file.items()}
    before = reds(project)
    moves = audit(project, "memory")["moves"]
    refused = [move for move in moves if lines_lost(move, keep)]
    apply([move["edit"] for move in moves])
    after = reds(project)
    figures = {
        "repositories": 1,
        "  with no RED left": int(not after),
        "REDs": len(before),
        "  cleared": len(before - after),
        "moves": len(moves),
        "  that take a line to keep": len(refused),
        "    of which the plan names an order": sum(bool(move["order_lines"]) for move in refused),
        "lines to keep": sum(map(len, keep.values())),
        "  moved": sum(len(lines_lost(move, keep)) for move in refused),
    }
    return Outcome(Counter(figures), [describe(move, project) for move in refused])


def describe(move: Json, project: Path) -> str:
    return f'{Path(move["path"]).relative_to(project)}: {move["to"]} "{move["heading"]}"'


def judge(checkout: Path, spans_by_file: dict[str, str]) -> Outcome:
    with tempfile.TemporaryDirectory() as root:
        project = Path(root).resolve() / "project"
        shutil.copytree(checkout, project, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        return follow_plan(project, spans_by_file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    labels = json.loads(LABELS.read_text("utf-8"))
    keep = {folder / name.replace("/", "+"): label["keep"] for name, label in labels.items()}
    checkouts = [checkout for checkout in keep if checkout.is_dir()]
    total: Counter[str] = Counter()
    with ThreadPoolExecutor() as pool:
        outcomes = pool.map(lambda checkout: judge(checkout, keep[checkout]), checkouts)
        for checkout, outcome in zip(checkouts, outcomes, strict=True):
            total.update(outcome.figures)
            for move in outcome.refused:
                print(f"{checkout.name}/{move}")
    for name, figure in total.items():
        print(f"{name:40}{figure:8,}")


if __name__ == "__main__":
    main()
