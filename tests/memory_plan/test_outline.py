import pytest

from claude_audit.memory_plan.bonds import Bonds
from claude_audit.memory_plan.outline import each_section, read_outline


def spans(source):
    """Each heading with its first and last line, counted from 1."""
    return {s.heading: (s.start + 1, s.end) for s in each_section(read_outline(source).sections)}


def free(source):
    """The headings of the sections that no bond holds."""
    outline = read_outline(source)
    bonds = Bonds(outline)
    return [section.heading for section in each_section(outline.chapters) if bonds.allow(section)]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_line_numbers_are_those_of_the_file_on_disk(newline):
    lines = [
        "---",
        "# a: b",
        "---",
        "",
        "# T",
        "<!--",
        "# no",
        "-->",
        "## A",
        "a",
        "",
        "---",
        "## B",
        "b",
        "",
    ]
    assert spans(newline.join(lines)) == {"T": (5, 14), "A": (9, 10), "B": (13, 14)}


def test_fenced_quoted_and_underlined_headings_start_no_section():
    assert spans("## A\n```\n## code\n```\n> ## quote\n\nsecret\n------\n") == {"A": (1, 7)}


def test_comments_are_not_sent():
    outline = read_outline("## A\n<!-- note -->\n\ntext\n")
    assert outline.sent_text(outline.sections[0]) == "## A\n\ntext"


@pytest.mark.parametrize(
    ("source", "title", "chapters"),
    [
        ("# T\n## A\n## B\n", "T", ["A", "B"]),
        ("# T\n## A\n# U\n## B\n", "T", ["A", "U"]),
        ("## T\n### A\n", "T", ["A"]),
        ("## A\n## B\n", None, ["A", "B"]),
        ("text", None, []),
    ],
)
def test_title_and_chapters(source, title, chapters):
    outline = read_outline(source)
    assert (outline.title and outline.title.heading) == title
    assert [section.heading for section in outline.chapters] == chapters


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("## A\n<rules>\n\n## B\nb\n\n</rules>\n\n## C\nc", ["C"]),
        ("<rules>\n\n## A\na\n## B\nb\n## C\n</rules>", []),
        ("## A\n<rules>\na\n</rules>\n\n## B\n<br/>\n<img src=x>", ["A", "B"]),
        ("## A\na\n\n<!-- BEGIN tool -->\n## B\nb\n<!-- END tool -->\n## C\nc", ["A", "C"]),
        ("## A\n<!-- tool:start -->\na\n<!-- tool:end -->\nmore\n## B\nb", ["B"]),
        ("## A\n<!-- tool -->\na\n<!-- /tool -->\nmore\n## B\nb", ["B"]),
        ("## A\n1. a\n2. b\n## B\n3. c\n## C\n1. a\n2. b", ["C"]),
        ("## A\n[x]: https://example.com\n## B\nb", ["B"]),
        ("## P\n### 1. A\n### Aside\n### 2. B\n### C", ["P", "C"]),
        ("## P\n### 1.1 A\n### 1.2 B", ["P", "1.1 A", "1.2 B"]),
        ("## Step 1\n### Files\n## Step 2\n## C", ["C"]),
        ("## ステップ1\n## ステップ2\n## 第三步\n## Krok 4\n## C", ["C"]),
    ],
)
def test_a_move_cuts_into_nothing_that_belongs_together(body, expected):
    assert free(f"# T\n\n{body}\n") == expected


@pytest.mark.parametrize(("chapters", "movable"), [(7, 0), (8, 8)])
def test_many_numbered_chapters_are_topics_and_no_procedure(chapters, movable):
    source = "# T\n" + "".join(f"## {number}. Topic\n" for number in range(1, chapters + 1))
    assert len(free(source)) == movable
