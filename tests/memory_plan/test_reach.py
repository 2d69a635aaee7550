from functools import reduce

import pytest

from claude_audit.memory_plan.reach import Reach, reach_under


def reach(path):
    return reduce(lambda above, heading: reach_under(heading, above), path.split(" > "), Reach.UNKNOWN)


@pytest.mark.parametrize(
    "path",
    [
        "Git",
        "Database (critical)",
        "Before you edit a schema",
        "CRITICAL_NOTES",
        "Git > Schemas",
        "Critical > Architecture rules",
        "Database > Commits",
        "コミット規約",
        "POVINNÉ kroky",
    ],
)
def test_how_to_work_at_all(path):
    assert reach(path) is Reach.ALL_WORK


@pytest.mark.parametrize(
    "path",
    [
        "Conventions",
        "Conventions > Python",
        "`id` naming",
        "コーディング規約",
        "Pravidla > Jména",
        "代码规范",
    ],
)
def test_rules_with_no_subject(path):
    assert reach(path) is Reach.ALL_CODE


@pytest.mark.parametrize(
    "path",
    ["Architecture", "Odds and ends", "Build and release", "Conventions > Examples", "Critical > Structure"],
)
def test_nothing_is_said(path):
    assert reach(path) is Reach.UNKNOWN


@pytest.mark.parametrize(
    "path",
    [
        "Release checklist",
        "デプロイ",
        "Nasazení",
        "数据库迁移",
        "Sync engine",
        "`reader.py`",
        "Rules for billing/",
        "Conventions > Database",
        "Database > Naming",
        "Git > Releasing",
        "Bugs fixed (do not reintroduce)",
    ],
)
def test_one_task_or_one_part(path):
    assert reach(path) is Reach.ONE_SUBJECT
