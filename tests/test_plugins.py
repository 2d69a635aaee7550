"""Checkers from other packages."""

import subprocess
import sys
import zipfile

import pytest

from tests.machine import REPOSITORY

BUILD = "import sys, hatchling.build as backend; print(backend.build_wheel(sys.argv[1]))"


@pytest.fixture
def site(machine):
    """The example package of the docs, built and installed where the program finds it."""
    command = [sys.executable, "-B", "-c", BUILD, machine.root]
    wheel = subprocess.check_output(
        command, cwd=REPOSITORY / "docs/example-plugin", env=machine.env, text=True
    )
    zipfile.ZipFile(machine.root / wheel.strip()).extractall(machine.root / "site")
    machine.write({"CLAUDE.md": "line\n" * 201}).env["PYTHONPATH"] = str(machine.root / "site")
    return machine.root / "site"


@pytest.mark.usefixtures("site")
def test_a_package_adds_a_rule_with_a_page_and_thresholds(machine):
    assert "CLAUDE.md has 201 lines" in machine.spawn().out
    assert "max_lines = 200" in machine.spawn("explain", "memory-lines").out
    machine.write({".claude-audit.toml": "[rules.memory-lines]\nmax_lines = 300"})
    assert "201 lines" not in machine.spawn().out


@pytest.mark.parametrize("before", ["    for file in", "CHECKERS ="], ids=["checking", "loading"])
def test_a_crash_costs_one_row_and_status_2(machine, site, before):
    module = site / "house_rules/__init__.py"
    indent = before[: len(before) - len(before.lstrip())]
    module.write_text(module.read_text().replace(before, f"{indent}raise OSError('CANARY')\n{before}"))
    result = machine.spawn("--format", "markdown", "--fail-on", "never")
    assert (result.status, result.out.count("crashed with OSError")) == (2, 1)
    assert "Tool deferral is ACTIVE" in result.out
    assert "CANARY" not in result.out + result.err
