import pytest

from claude_audit.memory_plan.outline import read_outline
from claude_audit.memory_plan.topics import is_for_some_files, is_topic
from tests.edits import follow
from tests.memory_plan.samples import SOURCES, limits, page, section, table

RULE = "memory-file-size"
ORDER = "Do not skip the tag."  # 20 characters


def lines(order=ORDER, others=380):
    return read_outline(f"{order}\n{'x' * others}").lines


@pytest.mark.parametrize(
    ("heading", "above", "expected"),
    [
        ("Release checklist", [], True),
        ("デプロイ", [], True),
        ("Nasazení", [], True),
        ("数据库迁移", [], True),
        ("Adding a page", ["Guidelines"], True),
        ("Sync engine", [], True),
        ("`reader.py`", [], True),
        ("Queue", ["Architecture"], True),
        ("Queue", [], False),
        ("Architecture", [], False),
        ("Error handling", ["Architecture"], False),
        ("Sync engine", ["Guidelines"], False),
        ("Release rules", [], False),
        ("Build and release", [], False),
        ("Release", ["Critical"], False),
    ],
)
def test_the_heading_names_a_task_or_a_part(heading, above, expected):
    assert is_topic(heading, lines(), above) is expected


@pytest.mark.parametrize(
    "order",
    [
        "Never push to main.",
        "Always use pnpm.",
        "NEVER skip the tag.",
        "本番には触らないでください",
        "Nikdy necommituj hesla.",
        "禁止直接推送",
    ],
)
def test_an_order_for_all_work_keeps_a_task(order):
    assert not is_topic("Release", lines(order), [])


def test_a_constraint_on_commits_keeps_a_part_but_not_a_task():
    text = lines("The commit should be small.")
    assert is_topic("Release", text, [])
    assert not is_topic("Sync engine", text, [])


def test_a_stressed_fact_is_no_ban():
    assert is_topic("Sync engine", lines("It NEVER waits."), [])


@pytest.mark.parametrize(
    ("heading", "others", "expected"),
    [("Release", 60, True), ("Release", 59, False), ("Sync engine", 180, True), ("Sync engine", 179, False)],
)
def test_orders_are_a_quarter_of_a_task_or_a_tenth_of_a_part(heading, others, expected):
    assert is_topic(heading, lines(others=others), []) is expected


@pytest.mark.parametrize(
    ("order", "others", "expected"),
    [("Do not skip `tag()`.", 1480, True), ("Do not skip `tag()`.", 1479, False), (ORDER, 1480, False)],
)
def test_a_long_account_whose_orders_name_code(order, others, expected):
    assert is_topic("Queue", lines(order, others), []) is expected


@pytest.mark.parametrize(
    ("heading", "order", "expected"),
    [
        ("Rules for `billing/`", ORDER, True),
        ("*.sql の規則", ORDER, True),
        ("Billing rules", ORDER, False),
        ("CI/CD rules", ORDER, False),
        ("Rules for `billing/`", "Never push to main.", False),
    ],
)
def test_orders_for_some_files(heading, order, expected):
    assert is_for_some_files(heading, lines(order)) is expected


@pytest.fixture
def shop(machine):
    return machine.write(SOURCES | limits(memory_file_size=400))


def test_the_pointer_to_a_task_says_when_to_read_it(shop):
    follow(shop.write({"CLAUDE.md": page(section("Release", f"{ORDER}\n{table()}"))}), RULE)
    pointer = "\n## Release: read `.claude/docs/release.md` before you work on this\n"
    assert shop.path("CLAUDE.md").read_text() == page(pointer)


def test_an_order_does_not_follow_its_table_for_a_few_tokens(shop):
    text = page("- Never guess.\n" * 100, section("Release", f"{table()}\n{ORDER}\n"))
    assert [move["to"] for move in shop.write({"CLAUDE.md": text}).report("memory")["moves"]] == ["block"]


@pytest.mark.parametrize(("file", "paths"), [("data/a.py", ["data/**"]), ("data/a.bin", [])])
def test_orders_go_to_a_rule_only_for_a_folder_that_is_worked_in(shop, file, paths):
    shop.write({file: "", "CLAUDE.md": page(section("Rules for `data/`", "- Never round a sum.\n" * 80))})
    assert [move["paths"] for move in shop.report("memory")["moves"]] == paths


@pytest.mark.parametrize(("name", "moves"), [("billing", 1), ("coding-guidelines", 0)])
def test_the_name_of_a_rule_file_heads_its_sections(shop, name, moves):
    shop.write({f".claude/rules/{name}.md": page(section("Parts"))})
    assert len(shop.report("memory")["moves"]) == moves


@pytest.mark.parametrize(("heading", "moves"), [("Components", 1), ("Flow", 0)])
def test_numbered_components_are_no_steps(shop, heading, moves):
    parts = [section("1. Reader", level=3), section("2. Writer", "Never push to main.\n", level=3)]
    shop.write({"CLAUDE.md": page(section(heading, "Text.\n"), *parts)})
    assert len(shop.report("memory")["moves"]) == moves
