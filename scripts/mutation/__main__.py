"""Makes mutmut's changes to the code, one at a time, and prints those that no test notices."""

import argparse
import os
import random
import sys
from pathlib import Path

from scripts.mutation.mutants import Mutant, mutants_of
from scripts.mutation.trials import is_killed, passing_tests

SOURCE = Path("src/claude_audit")
JUDGING = ("base", "dearer", "doubts", "ignores", "judge", "leverage", "stricter", "unmeasured", "verdicts")
DEFAULT_PATHS = [SOURCE / "spend", SOURCE / "checks", *(SOURCE / "audit" / f"{name}.py" for name in JUDGING)]
LEAST_SCORE = 0.85


def main() -> int:
    """Exits with 1 when too many mutants survive."""
    options = _options()
    files = [file for path in options.paths for file in _python_files(path)]
    every = [mutant for file in files for mutant in mutants_of(file)]
    chosen = _sample(every, options.sample, options.seed)
    tests = passing_tests(options.tests or _own_tests(files))
    if not chosen or not tests:
        sys.exit("There is nothing to change, or no test that passes.")
    killed = 0
    for mutant in chosen:
        if is_killed(mutant, tests):
            killed += 1
        else:
            print(f"{mutant.path}:{mutant.line} survived", *mutant.difference(), sep="\n    ", flush=True)
    score = killed / len(chosen)
    print(f"Killed {killed} of {len(chosen)} mutants ({score:.1%}). These files have {len(every)}.")
    return 0 if score >= LEAST_SCORE else 1


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/mutate", description=__doc__)
    parser.add_argument(
        "paths",
        nargs="*",
        type=_source_path,
        default=DEFAULT_PATHS,
        help="files or folders, such as spend/ttl.py (default: the arithmetic, the checks and the judging)",
    )
    parser.add_argument("--sample", type=int, metavar="N", help="try only N mutants")
    parser.add_argument("--seed", type=int, default=0, help="another seed draws another sample")
    parser.add_argument("--tests", nargs="+", metavar="PATH", help="default: the same folders below tests/")
    return parser.parse_args()


def _source_path(text: str) -> Path:
    for path in (SOURCE / text, Path(text)):
        if path.exists() and path.resolve().is_relative_to(SOURCE.resolve()):
            return path.resolve().relative_to(Path.cwd())
    raise argparse.ArgumentTypeError(f"{text} is not in {SOURCE}")


def _python_files(path: Path) -> list[Path]:
    return sorted(path.rglob("*.py")) if path.is_dir() else [path]


def _sample(mutants: list[Mutant], size: int | None, seed: int) -> list[Mutant]:
    if size is None or size >= len(mutants):
        return mutants
    return sorted(random.Random(seed).sample(mutants, size), key=lambda mutant: (mutant.path, mutant.line))


def _own_tests(files: list[Path]) -> list[str]:
    folders = {Path("tests") / file.relative_to(SOURCE).parent for file in files}
    return sorted(str(folder) for folder in folders if folder.is_dir())


if __name__ == "__main__":
    if "MUTATION_COPY" not in os.environ:
        sys.exit("This rewrites source files. Run scripts/mutate, which gives it a copy.")
    sys.exit(main())
