import pytest

from claude_audit.memory_plan.grading import Grade, grade_section, is_log
from claude_audit.memory_plan.outline import read_outline

TABLE = "| a | the first of the parts |\n" * 40
PLAIN = "The shop is kind to people and answers them soon.\n"


def grade(heading, body, under_rules=False):
    outline = read_outline(f"## {heading}\n\n{body}")
    return grade_section(outline.sections[0], outline.lines, under_rules=under_rules)


@pytest.mark.parametrize(
    "body",
    [
        TABLE,
        "```\nmake all the things\n```",
        "├── 画面 の 部品 の 場所\n└── 設定\n",
        "- `a.py`: čte objednávky\n- src/b.py zapisuje je\n",
        "- **订单**：读取队列中的数据\n",
    ],
)
def test_structure_is_reference_in_any_language(body):
    assert grade("X", body) is Grade.REFERENCE


@pytest.mark.parametrize(
    "order",
    [
        "Never edit these by hand.",
        "- **Always** run the linter.",
        "It is slow. Don't run it.",
        "You must ask first.",
        "Tokens must never be logged.",
        "Every change must have a test.",
        "```\nmake lint  # before every commit\n```",
        "```\n# NEVER on production\n```",
        "- [ ] tests pass",
        "テストを必ず実行する。",
        "main に直接 push しないこと",
        "Nikdy neměň migrace.",
        "禁止直接推送。",
        "不要修改这个文件",
    ],
)
def test_one_order_keeps_a_whole_table(order):
    assert grade("X", f"{TABLE}\n{order}\n") is Grade.STAYS


@pytest.mark.parametrize(
    "remark",
    ["The queue is never empty.", "It **never overwrites** a file.", "設定は不要です。", "<!-- NEVER -->"],
)
def test_a_description_is_no_order(remark):
    assert grade("X", f"{TABLE}\n{remark}\n") is Grade.REFERENCE


@pytest.mark.parametrize(
    ("heading", "body", "expected"),
    [
        ("X", "The queue feeds `reader`, which is slow.", Grade.DESCRIPTION),
        ("Architecture", PLAIN, Grade.DESCRIPTION),
        ("X", PLAIN, Grade.GUIDANCE),
        ("X", TABLE + "\nIds must be unique.", Grade.EVERYDAY),
        ("X", "- Use `tabs`.\n- Prefer `const`.\n", Grade.GUIDANCE),
        ("X", "```text\n1. Find the model\n2. Change it\n```", Grade.GUIDANCE),
        ("Commands", TABLE, Grade.EVERYDAY),
        ("Naming conventions", TABLE, Grade.GUIDANCE),
        ("コーディング規約", TABLE, Grade.GUIDANCE),
        ("X", f"{TABLE}\n### Pravidla\n{TABLE}", Grade.GUIDANCE),
        ("Project overview", TABLE, Grade.STAYS),
        ("项目概述", TABLE, Grade.STAYS),
        ("Changelog", PLAIN, Grade.REFERENCE),
        ("Changelog", PLAIN * 20 + "Always add an entry.", Grade.STAYS),
    ],
)
def test_grades(heading, body, expected):
    assert grade(heading, body) is expected


@pytest.mark.parametrize(
    ("heading", "body", "expected"),
    [
        ("Names", TABLE, Grade.GUIDANCE),
        ("Examples", TABLE, Grade.EVERYDAY),
        ("Names", "```python\n" + "class Order: pass\n" * 2 + "```", Grade.EVERYDAY),
        ("Names", "```bash\nscripts/validate.sh\n```", Grade.GUIDANCE),
    ],
)
def test_below_a_heading_of_rules_only_examples_and_code_are_reference(heading, body, expected):
    assert grade(heading, body, under_rules=True) is expected


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("dev-journal", PLAIN, True),
        ("catalog", PLAIN, False),
        ("notes", "## 2026-01-02\n## 2026-01-03\n## 2026年1月4日\n", True),
        ("notes", "## 2026-01-02\n## 2026-01-03\n", False),
        ("log-rules", PLAIN, False),
        ("log", PLAIN * 20 + "Never again.", True),
        ("log", PLAIN + "Never again.", False),
        ("log", PLAIN * 20 + "NEVER again.", False),
    ],
)
def test_logs(name, text, expected):
    assert is_log(name, read_outline(text).lines) is expected
