"""Which refusals are one cut-off."""

import pytest

from tests.limit_logs import DAY, HOUR, refuse, spend
from tests.log_builder import START, Log

SOON = {"resetsAt": START + 5 * HOUR}
DATED = {"resets": "Dec 20, 9pm"}
SILENT = {"resets": None}


@pytest.mark.parametrize(
    ("first", "second", "later", "work_at", "refusals"),
    [
        pytest.param({}, {}, 5 * HOUR - 1, HOUR, [2], id="same-reset-within-five-hours"),
        pytest.param({}, {}, 5 * HOUR, HOUR, [1, 1], id="same-hour-of-another-period"),
        pytest.param({}, {}, 20 * HOUR, None, [2], id="no-work-between"),
        pytest.param({}, {}, 7 * DAY, None, [1, 1], id="no-limit-lasts-over-a-week"),
        pytest.param({}, {"resets": "2am"}, HOUR, None, [1, 1], id="another-reset"),
        pytest.param(DATED, DATED, 2 * DAY, DAY, [2], id="weekly-while-another-model-works"),
        pytest.param(DATED, {}, 6 * DAY, None, [2], id="weekly-loses-its-date"),
        pytest.param(SOON, {"resetsAt": START + 5 * HOUR + 600}, HOUR, 1000, [2], id="same-instant"),
        pytest.param(SOON, {"resetsAt": START + 5 * HOUR + 601}, HOUR, None, [1, 1], id="another-instant"),
        pytest.param(SILENT, SILENT, HOUR, 600, [2], id="a-reply-under-way"),
        pytest.param(SILENT, SILENT, HOUR, 601, [1, 1], id="work-went-on"),
    ],
)
def test_two_sessions_are_refused(machine, first, second, later, work_at, refusals):
    one = refuse(spend(Log("a", start=START - 60), 1), 0, **first)
    if work_at:
        spend(one, 1, work_at)
    machine.log(one, refuse(Log("b"), later, **second))
    assert [cut_off["refusals"] for cut_off in machine.report("limits")["cut_offs"]] == refusals
