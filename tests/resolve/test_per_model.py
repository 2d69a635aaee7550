"""Effort and the compaction window."""

import pytest

from tests.resolve.situations import resolved, source

EFFORT = "CLAUDE_CODE_EFFORT_LEVEL"
WINDOW = "CLAUDE_CODE_AUTO_COMPACT_WINDOW"
LOW = {"effortLevel": "low"}
HIGH = {"effortLevel": "high"}


@pytest.mark.parametrize(
    ("given", "level"),
    [
        ({}, "medium"),
        ({"user": {"model": "claude-opus-4-7"}}, "xhigh"),
        ({"user": {"model": "claude-haiku-4-5"}, "env": {EFFORT: "low"}}, None),
        ({"project": LOW}, "low"),
        ({"user": LOW}, "medium"),
        ({"user": LOW | {"model": "claude-opus-5"}}, "low"),
        ({"user": {"modelSettings": {"opus": LOW}}}, "low"),
        ({"user": {"modelSettings": {"sonnet": LOW}}}, "medium"),
        ({"project": HIGH | {"modelSettings": {"opus": LOW}}}, "low"),
        ({"user": {"modelSettings": {"opus": HIGH, "claude-opus-5-6": LOW}}}, "low"),
        ({"project": HIGH, "user": {"modelSettings": {"opus": LOW}}}, "high"),
        ({"project": {"effortLevel": "max"}}, "medium"),
        ({"project": LOW, "env": {EFFORT: "MAX"}}, "max"),
        ({"project": LOW, "env": {EFFORT: "most"}}, "low"),
        ({"env": {EFFORT: "auto"}}, None),
        ({"env": {EFFORT: "auto"}, "user": {"maxEffortLevel": "high"}}, "medium"),
        (
            {
                "env": {EFFORT: "max"},
                "project": {"maxEffortLevel": "high"},
                "user": {"maxEffortLevel": "low"},
            },
            "low",
        ),
        ({"env": {EFFORT: "xhigh"}, "user": {"model": "claude-opus-4-6"}}, "high"),
    ],
)
def test_the_effort_that_is_sent(given, level):
    assert resolved(**given).effort.value == level


@pytest.mark.parametrize(
    ("given", "problems"),
    [
        ({"user": LOW}, 1),
        ({"user": {"effortLevel": "medium"}}, 0),
        ({"user": LOW | {"model": "claude-opus-5"}, "project": HIGH}, 0),
        ({"project": LOW, "local": HIGH}, 0),
    ],
)
def test_an_effort_that_is_ignored_is_a_problem(given, problems):
    assert [problem.origin.key for problem in resolved(**given).problems] == ["effortLevel"] * problems


@pytest.mark.parametrize(
    ("given", "window"),
    [
        ({}, None),
        ({"user": {"autoCompactWindow": 100_000}}, 100_000),
        ({"user": {"autoCompactWindow": 1_000_000}}, 1_000_000),
        ({"user": {"autoCompactWindow": 99_999}}, None),
        ({"user": {"autoCompactWindow": 1_000_001}}, None),
        ({"project": {"autoCompactWindow": "200k"}, "user": {"autoCompactWindow": 300_000}}, 300_000),
        (
            {
                "user": {
                    "autoCompactWindow": 300_000,
                    "modelSettings": {"opus": {"autoCompactWindow": 400_000}},
                }
            },
            400_000,
        ),
        ({"user": {"autoCompactWindow": 300_000}, "env": {WINDOW: "2e5"}}, 200_000),
        ({"user": {"autoCompactWindow": 300_000}, "env": {WINDOW: "0"}}, 300_000),
    ],
)
def test_the_compaction_window(given, window):
    found = resolved(**given).compaction.window
    assert (found and found.value) == window


@pytest.mark.parametrize(
    ("given", "stoppers"),
    [
        ({"user": {"autoCompactEnabled": False}}, ["autoCompactEnabled"]),
        ({"state": {"autoCompactEnabled": False}}, ["autoCompactEnabled"]),
        ({"state": {"autoCompactEnabled": False}, "user": {"autoCompactEnabled": True}}, []),
        (
            {"env": {"DISABLE_AUTO_COMPACT": "1", "DISABLE_COMPACT": "true"}},
            ["DISABLE_AUTO_COMPACT", "DISABLE_COMPACT"],
        ),
        ({"env": {"DISABLE_COMPACT": "0"}}, []),
    ],
)
def test_what_turns_compaction_off(given, stoppers):
    assert list(map(source, resolved(**given).compaction.turned_off)) == stoppers


def test_a_percentage_lowers_the_trigger():
    assert resolved(env={"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "60"}).compaction.percent.value == 60
