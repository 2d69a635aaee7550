import ctok
import pytest

from claude_audit.collect import tokens
from tests.machine import FIXTURES


@pytest.mark.parametrize("version", tokens.FRAMES)
def test_a_text_counted_in_pieces_has_the_count_of_the_whole(monkeypatch, version):
    monkeypatch.setattr(tokens, "PIECE", 700)
    text = (FIXTURES / "example/home/shop/CLAUDE.md").read_text("utf-8")[:6000] + "規約に従う。" * 400
    assert tokens.claude_counter(version)(text) == ctok.token_count(text, version) - tokens.FRAMES[version]


@pytest.mark.parametrize("version", tokens.FRAMES)
def test_the_frame_of_the_request_is_not_counted(version):
    count = tokens.claude_counter(version)
    assert [count(""), count("the")] == [0, 1]
