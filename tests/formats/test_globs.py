import pytest

from claude_audit.formats.globs import LONGEST_PATTERN, expand_braces, matches


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("**/b.md", True),
        ("/x/**/a/b.md", True),
        ("/x/*/[^a].m?", True),
        ("/*/b.md", False),
        ("/x/a", False),
        ("a/b.md", False),
        ("**/B.md", False),
    ],
)
def test_a_pattern_matches_the_whole_path(pattern, expected):
    assert matches(pattern, "/x/a/b.md") is expected


def test_braces_expand():
    assert expand_braces("*.{ts,js}") == ["*.ts", "*.js"]


@pytest.mark.parametrize("pattern", ["a" * (LONGEST_PATTERN + 1), "{a,b}" * 10], ids=["long", "many"])
def test_a_pattern_past_a_limit_is_refused(pattern):
    with pytest.raises(ValueError, match="over 1,000"):
        expand_braces(pattern)
