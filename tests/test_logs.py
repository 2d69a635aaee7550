"""Finding and reading logs, in this process and in workers."""

import json
import multiprocessing
import os
from pathlib import Path
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from claude_audit import speed
from claude_audit.audit import project
from claude_audit.claude_code.folders import slug
from claude_audit.logs import find, reading, sessions, stream
from claude_audit.logs.commands import command_label
from claude_audit.system.files import Files
from tests.log_builder import START, Log
from tests.machine import Machine

TOTALS = (
    "requests",
    "input_tokens",
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
    "output_tokens",
    "usd",
)


def totals(machine, *arguments):
    usage = machine.report(*arguments)["usage"]
    return [usage[key] for key in TOTALS]


@pytest.fixture
def parallel(monkeypatch):
    monkeypatch.setattr(reading, "BYTES_PER_WORKER", 1)
    monkeypatch.setattr(speed, "worker_count", lambda: 3)


@settings(max_examples=15)
@given(st.integers())
def test_totals_do_not_depend_on_file_order_or_duplicated_lines(tmp_path_factory, seed):
    random, machine = Random(seed), Machine(tmp_path_factory.mktemp("m"))
    logs = [
        Log(f"s{n}", start=START + n).repeat(random.randint(1, 6), after=random.choice([5, 900]))
        for n in range(4)
    ]
    lines = [line for log in logs for line in str(log).splitlines(True)]
    machine.write({f"clean/{log.name}.jsonl": log for log in logs})
    for name, log in zip(random.sample(range(99), 4), logs, strict=True):
        machine.write({f"messy/{name}.jsonl": str(log) + "".join(random.choices(lines, k=5))})
    assert totals(machine, "--logs", "messy") == pytest.approx(totals(machine, "--logs", "clean"))


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_give_the_same_report(machine, monkeypatch, request, method):
    machine.log(*(Log(f"s{n}", start=START + n).tools(db=n).repeat(n + 1, after=200 * n) for n in range(9)))
    alone = machine.report()
    request.getfixturevalue("parallel")
    monkeypatch.setattr(speed, "START_METHOD", method)
    assert machine.report() == alone


@pytest.mark.usefixtures("parallel")
def test_ctrl_c_leaves_no_worker(machine, monkeypatch):
    def interrupt(*_):
        assert multiprocessing.active_children()
        raise KeyboardInterrupt

    machine.log(*(Log(f"s{n}").repeat(900) for n in range(5)))
    monkeypatch.setattr(project, "collect_facts", interrupt)
    assert machine.run() == (130, "", "")
    assert multiprocessing.active_children() == []


@pytest.mark.usefixtures("parallel")
def test_dead_workers_are_a_crash_and_not_smaller_totals(machine, monkeypatch):
    machine.log(*(Log(f"s{n}").reply() for n in range(5)))
    monkeypatch.setattr(speed, "_work", lambda *_: os._exit(1))
    assert machine.run()[:2] == (2, "")


def test_a_log_may_vanish_or_grow_after_it_was_listed(machine):
    machine.write({"logs/a.jsonl": Log("a").reply(), "logs/b.jsonl": Log("b").reply()})
    found = find.find_sessions(Files(), [machine.path("logs")])
    machine.path("logs/a.jsonl").unlink()
    machine.write({"logs/b.jsonl": str(Log("b").repeat(3))[:-20]})
    read = {session.id: session for session in (sessions.read_session(files) for files in found)}
    assert (len(read["a"].conversation), len(read["b"].conversation)) == (0, 2)
    assert [skipped.extent for session in read.values() for skipped in session.skipped] == ["last line"]


def test_long_lines_are_read_up_to_the_limit_and_named_past_it(machine, monkeypatch):
    monkeypatch.setattr(stream, "LONGEST_LINE", 2**20)
    machine.log(Log().reply(note="x" * 600_000).prompt("x" * 3_000_000).reply())
    usage = machine.report()["usage"]
    assert (usage["requests"], usage["skipped_lines"]) == (2, 1)
    assert "over the limit" in machine.findings("input-problem")[0]["finding"]


def test_logs_that_end_before_the_window_are_not_read(machine):
    old = Log("old", start=START - 60 * 86_400).reply()
    machine.log(Log().reply(), old).write(
        {f"~/.claude/projects/{slug(machine.cwd)}/old.jsonl": f"broken\n{old}"}
    )
    assert [machine.report(*window)["usage"]["skipped_lines"] for window in ([], ["--since", "all"])] == [
        0,
        1,
    ]


def test_a_resumed_session_with_no_reply_does_not_move_the_window(machine):
    resumed = Log("resumed", start=START - 100 * 86_400).reply()
    resumed.time = START + 100 * 86_400
    assert machine.log(resumed.prompt(), Log().repeat(2)).report()["usage"]["requests"] == 2


def test_worktrees_belong_to_the_project(machine):
    machine.commit({"a": ""}).git("worktree", "add", "-q", "../elsewhere")
    for name in ("elsewhere", "stranger"):
        folder = machine.cwd.with_name(name)
        machine.write({f"~/.claude/projects/{slug(folder)}/{name}.jsonl": Log(name, folder).reply()})
    assert [machine.report(*more)["usage"]["requests"] for more in ([], ["--all-projects"])] == [1, 2]


def test_a_long_path_gets_the_clients_folder_name():
    assert slug(Path("/tmp/long/" + "/".join(["d" * 60] * 4)))[200:] == "-ty4d25"


def test_an_odd_tool_call_does_not_lose_its_reply(machine):
    assert (
        machine.log(Log().reply(tool=("mcp__a__b", ["odd"])).reply(tool=("Bash", {"command": 5}))).report()[
            "usage"
        ]["requests"]
        == 2
    )


def test_subagents_in_progress_records_count_once(machine):
    agent, main = Log("a", isSidechain=True).repeat(3), Log().reply()
    for record in agent.records:
        main.add("progress", data={"type": "agent_progress", "agentId": "a", "message": record})
    first_two = "".join(json.dumps(record) + "\n" for record in agent.records[:2])
    machine.log(main).write({f"~/.claude/projects/{slug(machine.cwd)}/s1/subagents/agent-a.jsonl": first_two})
    assert machine.report()["usage"]["requests"] == 4


@pytest.mark.parametrize(
    ("command", "label"),
    [
        ("git diff HEAD~1 | head", "git diff"),
        ('cd "my app" && FOO="a b" timeout 60 go test ./...', "go test"),
        ("# why\n/usr/bin/python3 secret.py", "python3"),
        ("git secret", "git"),
        ("./gradlew build", "./gradlew build"),
        ("TOKEN=a\\ secret curl", "a command"),
    ],
)
def test_commands_are_named_by_program_and_known_subcommand(command, label):
    assert command_label(command) == label
