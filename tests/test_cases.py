"""Setups with known answers: observed on the real client, or true by construction."""

import pytest

from tests import cases

CASES = cases.load()


@pytest.mark.parametrize("name", CASES)
def test_case(name, tmp_path):
    machine = cases.lay_out(CASES[name], tmp_path)
    report = machine.report(*CASES[name].get("args", []))
    assert cases.differences(CASES[name], cases.answers_of(report, machine), machine) == {}
