"""What a session's rows say of it."""

from pathlib import Path

from claude_audit.domain.logs import Session, newest_first, ttl_used
from tests.log_builder import START
from tests.rows import agent, request, session, talk


def test_a_session_spans_its_agents():
    logged = session(talk(1, 2), chains=[agent(talk(1, start=START - 5)), agent(talk(1, start=START + 99))])
    assert (logged.start, logged.end) == (START - 5, START + 99)
    assert (session([]).start, session([]).end) == (0, 0)


def test_only_a_uuid_is_shortened():
    assert session([], "3f9c2a71-0000-4000-8000-000000000000").short_id == "3f9c2a71"
    assert session([], "my-long-session-name").short_id == "my-long-session-name"


def test_without_a_cwd_its_folder_is_that_of_its_log():
    assert Session(id="s", path="/logs/s.jsonl", cwd="/p").folder == Path("/p")
    assert Session(id="s", path="/logs/s.jsonl").folder == Path("/logs")


def test_the_newest_conversation_is_the_one_that_spoke_last():
    long = session(talk(1, 2, 3), "long")
    late = session(talk(1, start=START + 5), "late", chains=[agent(talk(1, start=START + 99))])
    agents_alone = session([], "agents", chains=[agent(talk(1, start=START + 99))])
    assert newest_first([late, agents_alone, long]) == [long, late]


def test_the_ttl_used_is_that_of_the_last_write():
    hour = request(write=9, write_1h=9)
    assert ttl_used([request(write=9), hour, request(read=9)]) == "1h"
    assert ttl_used([hour, request(write=9)]) == "5m"
    assert ttl_used([request(input=9)]) is None
