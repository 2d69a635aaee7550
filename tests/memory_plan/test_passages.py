import pytest

from tests.edits import follow
from tests.memory_plan.samples import page, section, table

RULE = "memory-file-size"
ORDER = "Never push to main.\n"
CODE = "```python\n" + "total = add(total, price)\n\n" * 60 + "```\n"
ACCOUNT = "The `reader` takes each order from the queue and hands it on. "
NOTES = "- Always call `audit()` after a write.\n" * 40


def moved_text(machine, *sections):
    text = page(*sections)
    moves = machine.write({"CLAUDE.md": text}).report("memory")["moves"]
    spans = sorted((move["edit"]["first_line"] - 1, move["edit"]["last_line"]) for move in moves)
    return ["\n".join(text.split("\n")[start:end]) + "\n" for start, end in spans]


@pytest.mark.parametrize(
    "order", [ORDER, "必ずテストを実行する。\n", "Nikdy neměň main.\n", "禁止直接推送。\n"]
)
def test_a_table_goes_with_its_lead_in_and_the_order_stays(shop, order):
    block = f"The parts:\n\n{table()}"
    assert moved_text(shop, section("Store", f"{order}\n{block}\n{order}")) == [block]
    (finding,) = shop.flagged(RULE)
    assert finding["fix"].startswith("Move lines 11 to 42 of CLAUDE.md to a file in .claude/docs, and name")
    follow(shop, RULE)
    pointer = "More on this is in `.claude/docs/store.md`.\n"
    assert shop.path("CLAUDE.md").read_text() == page(section("Store", f"{order}\n{pointer}\n{order}"))


def test_only_a_second_block_under_a_heading_gets_a_number(shop):
    block = f"The parts:\n\n{table()}"
    shop.write({"CLAUDE.md": page(section("Database", f"{block}\nNever round a sum.\n\n{block}"))})
    names = sorted(move["edit"]["to"].rpartition("/")[2] for move in shop.report("memory")["moves"])
    assert names == ["database-2.md", "database.md"]


def test_a_fence_is_not_cut_at_its_blank_lines(shop):
    assert moved_text(shop, section("Store", f"{CODE}\n{ORDER}")) == [CODE]
    assert moved_text(shop, section("Store", CODE.removesuffix("```\n") + "# NEVER this\n```\n")) == []


@pytest.mark.parametrize(
    "block",
    [
        f"Always use these:\n\n{table()}",
        f"Never change them.\n\n{table()}",
        f"**Conventions**\n\n{table()}",
        f"**✅ Correct:**\n\n{CODE}",
        f"{table()}| b.py | Commits should be small |\n",
        "".join(f"{number}. `part.py` reads the orders from the queue\n\n" for number in range(1, 40)),
        "- `a.py` reads the orders from the queue\n\n" * 40 + "- Never guess.\n",
        f"<data>\n\n{table()}\n</data>\n",
        "The shop is kind to people and answers them soon. " * 50,
    ],
)
def test_other_blocks_stay(shop, block):
    assert moved_text(shop, section("Store", f"{ORDER}\nText.\n\n{block}")) == []


def test_prose_about_code_goes(shop):
    assert moved_text(shop, section("Store", f"{ORDER}\n{ACCOUNT * 40}\n")) == [f"{ACCOUNT * 40}\n"]


@pytest.mark.parametrize(
    ("heading", "text", "goes"),
    [
        ("Database", "The shop is kind to people. ", True),
        ("Store", "The shop is kind to people. ", False),
        ("Store", ACCOUNT, True),
    ],
)
def test_local_orders_leave_a_standing_one_if_their_heading_or_their_code_names_a_subject(
    shop, heading, text, goes
):
    block = f"{text * 60}Never round them.\n"
    assert moved_text(shop, section(heading, f"{ORDER}\n{block}")) == ([block] if goes else [])


@pytest.mark.parametrize(
    ("heading", "notes", "goes"), [("Store", 45, True), ("Store", 38, False), ("Gotchas", 45, True)]
)
def test_a_very_long_list_is_cut_between_its_items(shop, heading, notes, goes):
    items = f"- {ACCOUNT * 2}\n" * notes
    assert moved_text(shop, section(heading, f"- {ORDER}{items}")) == ([items] if goes else [])


def test_a_long_list_of_rules_is_not_cut(shop):
    items = f"- {ACCOUNT * 2}\n" * 45
    assert moved_text(shop, section("Gotchas", "- Never guess the total of it.\n" * 25 + items)) == []


def test_among_rules_only_later_examples_go(shop):
    assert moved_text(shop, section("Style", f"{ORDER}\nExample:\n\n{CODE}")) == [f"Example:\n\n{CODE}"]
    assert "Style" not in shop.flagged(RULE)[0]["fix"]
    assert moved_text(shop, section("Style", f"{CODE}\n{ORDER}")) == []
    assert moved_text(shop, section("Style", f"{ORDER}\nNames:\n\n{table()}")) == []


@pytest.mark.parametrize("heading", ["Store (critical)", "Checklist", "Overview", "プッシュ前"])
def test_nothing_leaves_some_sections(shop, heading):
    assert moved_text(shop, section(heading, f"{ORDER}\nExample:\n\n{CODE}")) == []


def test_a_condition_stays_around_its_pointer(shop):
    tags = '\n<important if="you are editing the invoices">\n{}</important>\n'
    assert moved_text(shop, tags.format(NOTES)) == [NOTES]
    follow(shop, RULE)
    assert shop.path("CLAUDE.md").read_text() == page(tags.format("Read `.claude/docs/section.md` first.\n"))


@pytest.mark.parametrize(
    "opening", ["<important>", '<important if="you are preparing a commit">', '<important if="writing code">']
)
def test_a_block_for_all_work_stays(shop, opening):
    assert moved_text(shop, f"\n{opening}\n{NOTES}</important>\n") == []


@pytest.mark.parametrize(
    ("summary", "body", "goes"),
    [("Parts", table(), True), ("Rules", table(), False), ("Parts", NOTES, False)],
)
def test_details_go_if_they_are_reference(shop, summary, body, goes):
    block = f"\n<details>\n<summary>{summary}</summary>\n\n{body}\n</details>\n"
    assert moved_text(shop, block) == ([f"\n{body}\n"] if goes else [])
