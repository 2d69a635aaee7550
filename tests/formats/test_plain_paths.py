import pytest

from claude_audit.formats.plain_paths import is_plain_glob, is_plain_path

PATHS = ["a.md", "docs/仕様.md", "../a-b/c_d.txt", "~/.claude/a.md", "/etc/a.json"]
NO_PATHS = [
    "token",
    "./token",
    "https://h/a.md",
    "//h/a.md",
    "h.example/token/a.md",
    "a.md?key=x",
    "me:pw@h/a.md",
    "a" * 200 + ".md",
]


@pytest.mark.parametrize("text", PATHS + NO_PATHS, ids=lambda text: text[:20])
def test_what_is_plainly_a_path(text):
    assert is_plain_path(text) == is_plain_glob(text) == (text in PATHS)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("src/**", True),
        ("*.{ts,js}", True),
        ("a/*", True),
        ("pass*word", False),
        ("https://h/*", False),
        ("a b/**", False),
    ],
)
def test_what_is_plainly_a_glob(text, expected):
    assert is_plain_glob(text) is expected
