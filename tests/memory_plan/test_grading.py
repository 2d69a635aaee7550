from unicodedata import normalize

import pytest

from claude_audit.memory_plan.grading import Grade, grade_section
from claude_audit.memory_plan.outline import read_outline
from claude_audit.memory_plan.reach import Reach, reach_under

TABLE = "| a | the first of the parts |\n" * 40
PLAIN = "The shop is kind to people and answers them soon.\n"
CODE = "```python\n" + "class Order: pass\n" * 4 + "```\n"
ORDER = "Do not skip `tag()`."  # 20 characters


def grade(heading, body, above=Reach.UNKNOWN):
    outline = read_outline(f"## {heading}\n\n{body}")
    section = outline.sections[0]
    return grade_section(outline, section, reach_under(section.heading, above))


def padded(heading, sentence, size):
    """A body with which a section comes to `size` characters."""
    return f"{sentence}\n\n`{'x' * (size - len(f'## {heading}{sentence}') - 2)}`"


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


@pytest.mark.parametrize("order", ["Never guess.", "推測しないこと", "Nikdy nehádej.", "不要猜测"])
def test_one_order_that_names_no_subject_keeps_a_whole_table(order):
    assert grade("X", f"{TABLE}\n{order}\n") is Grade.GUIDANCE


@pytest.mark.parametrize(
    ("heading", "body", "expected"),
    [
        ("X", "The queue feeds `reader`, which is slow.", Grade.DESCRIPTION),
        ("Architecture", PLAIN, Grade.DESCRIPTION),
        ("X", PLAIN, Grade.TOPIC),
        ("X", TABLE + "\nIds must be unique.", Grade.EVERYDAY),
        ("X", "- Use `tabs`.\n- Prefer `const`.\n", Grade.GUIDANCE),
        ("X", "1. `a.py` first\n2. `b.py` next\n", Grade.TOPIC),
        ("X", f"**Rules**\n\n{TABLE}", Grade.TOPIC),
        ("Commands", TABLE, Grade.EVERYDAY),
        ("Naming conventions", TABLE, Grade.GUIDANCE),
        ("コーディング規約", TABLE, Grade.GUIDANCE),
        ("Git", TABLE, Grade.STAYS),
        ("Project overview", TABLE, Grade.STAYS),
        ("项目概述", TABLE, Grade.STAYS),
        ("X", "", Grade.STAYS),
    ],
)
def test_grades(heading, body, expected):
    assert grade(heading, body) is expected


@pytest.mark.parametrize(
    ("heading", "body", "expected"),
    [
        ("Database", TABLE, Grade.REFERENCE),
        ("Database rules", TABLE, Grade.TOPIC),
        ("Database", f"{TABLE}\nNever guess.", Grade.TOPIC),
        ("Database", f"{TABLE}\nNEVER guess.", Grade.GUIDANCE),
        ("Database", f"{TABLE}\n### Locks (critical)\n{TABLE}", Grade.GUIDANCE),
        ("Database", f"{TABLE}\nNever push to main.", Grade.STAYS),
        ("Database", f"{TABLE}\n### Locks\n#### Commits\n{TABLE}", Grade.STAYS),
    ],
)
def test_orders_on_one_subject_can_go_with_it(heading, body, expected):
    assert grade(heading, body) is expected


@pytest.mark.parametrize(
    ("heading", "sentence", "size", "expected"),
    [
        ("Release", ORDER, 40, Grade.TOPIC),
        ("Release", ORDER, 39, Grade.GUIDANCE),
        ("Release", f"The `id` must agree {'x' * 60}", 100, Grade.TOPIC),
        ("Release", f"The `id` must agree {'x' * 60}", 99, Grade.GUIDANCE),
        ("X", f"The `id` must agree {'x' * 780}", 1000, Grade.TOPIC),
        ("X", f"The `id` must agree {'x' * 780}", 999, Grade.GUIDANCE),
        ("X", "The `id` must agree.", 80, Grade.EVERYDAY),
        ("X", "The `id` must agree.", 79, Grade.GUIDANCE),
        ("X", ORDER, 500, Grade.TOPIC),
        ("X", ORDER, 499, Grade.GUIDANCE),
        ("X", f"{'Do not skip `tag()` ' * 10}x", 804, Grade.TOPIC),
        ("X", f"{'Do not skip `tag()` ' * 10}x", 803, Grade.GUIDANCE),
        ("Conventions", ORDER, 500, Grade.GUIDANCE),
        ("Commands", ORDER, 500, Grade.GUIDANCE),
        ("X", "NEVER skip `tag()`.", 500, Grade.GUIDANCE),
        ("History", ORDER, 200, Grade.REFERENCE),
        ("History", ORDER, 199, Grade.GUIDANCE),
    ],
)
def test_the_share_of_orders_and_the_size_of_an_account(heading, sentence, size, expected):
    assert grade(heading, padded(heading, sentence, size)) is expected


def test_an_account_is_about_code():
    assert grade("X", f"{ORDER}\n{PLAIN * 20}") is Grade.GUIDANCE


@pytest.mark.parametrize(
    ("part", "expected"),
    [
        (f"### A\n{TABLE}", Grade.REFERENCE),
        ("### A: read `a.md` when relevant\n", Grade.REFERENCE),
        (f"### Commands\n{TABLE}", Grade.EVERYDAY),
        (f"### Pravidla\n{PLAIN * 30}", Grade.GUIDANCE),
        (f"### Database\n{TABLE}\nNever guess.\n", Grade.GUIDANCE),
    ],
)
def test_a_section_is_as_hard_to_move_as_its_hardest_part(part, expected):
    assert grade("X", f"{TABLE}\n{part}") is expected


@pytest.mark.parametrize(
    ("heading", "body", "expected"),
    [
        ("Names", TABLE[:300], Grade.GUIDANCE),
        ("Examples", TABLE, Grade.REFERENCE),
        ("Names", CODE, Grade.EVERYDAY),
        ("Names", CODE.replace("pass", "pass  # ❌", 1), Grade.GUIDANCE),
        ("Names", "```bash\nscripts/validate.sh\n```", Grade.GUIDANCE),
    ],
)
def test_below_a_heading_of_rules_only_examples_and_code_are_reference(heading, body, expected):
    assert grade(heading, body, above=Reach.ALL_CODE) is expected


@pytest.mark.parametrize(
    ("name", "text", "is_log"),
    [
        ("dev-journal", PLAIN, True),
        ("dialog", PLAIN, False),
        ("X", "".join(f"### 2026-01-0{day}\n{PLAIN}" for day in (1, 2, 3)), True),
        ("X", "".join(f"### 2026-01-0{day}\n{PLAIN}" for day in (1, 2)), False),
        ("log-rules", PLAIN, False),
        ("log", PLAIN * 20 + "It MUST hold.", False),
        ("log", PLAIN * 20 + "Never push again.", False),
    ],
)
def test_a_log_is_reference_though_it_is_prose(name, text, is_log):
    assert (grade(name, text) is Grade.REFERENCE) is is_log


@pytest.mark.parametrize(
    ("heading", "order"),
    [
        ("Zásady", ""),
        ("X", "Vždy spusť testy."),
        ("X", "Do\xa0not push."),
        ("X", "型は変更すること  \n\nText."),
    ],
)
def test_orders_are_known_however_their_letters_and_spaces_were_saved(heading, order):
    assert grade(normalize("NFD", heading), normalize("NFD", f"{TABLE}\n{order}")) >= Grade.GUIDANCE
