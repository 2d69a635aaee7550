import pytest

from claude_audit.memory_plan.orders import orders_in
from claude_audit.memory_plan.outline import read_outline


def orders(text):
    return orders_in(read_outline(text).lines)


@pytest.mark.parametrize(
    "order",
    [
        "Never edit these by hand.",
        "- **Always** sort the keys.",
        "It is slow. Don't wait for it.",
        "You must sort first.",
        "Tokens must never be logged.",
        "All writes go through the store.",
        "When a test fails, fix the code.",
        "**Rule:** one class a file.",
        "```python\n# ❌ Never trust an id\n```",
        "- [ ] the totals agree",
        "このファイルは編集しないこと",
        "Nikdy neměň migrace.",
        "不要修改这个文件",
    ],
)
def test_an_order_on_a_subject(order):
    found = orders(order)
    assert found.ordered
    assert not found.is_standing


@pytest.mark.parametrize(
    "order",
    [
        "Never push to main.",
        "Never touch master.",
        "Always use pnpm.",
        "Every change must have a test.",
        "Commits should be small.",
        "After making changes, always run the linter.",
        "```\nmake lint  # before every commit\n```",
        "本番には触らないでください",
        "必ずテストを実行する。",
        "Nikdy necommituj hesla.",
        "Vždy spusť testy.",
        "禁止直接推送",
    ],
)
def test_an_order_for_all_work(order):
    assert orders(order).is_for_all_work


@pytest.mark.parametrize(
    ("text", "bans"),
    [
        ("NEVER skip `tag()`.", True),
        ("严禁跳过", True),
        ("It NEVER waits.", False),
        ("Never skip it.", False),
    ],
)
def test_a_stressed_ban(text, bans):
    assert orders(text).bans_loudly is bans


@pytest.mark.parametrize(
    "remark",
    [
        "The queue is never empty.",
        "It **never overwrites** a file.",
        "Ids must be unique.",
        "- **Ids**: use the short form",
        "型は共通にする。",
    ],
)
def test_a_milder_demand_is_no_order(remark):
    found = orders(remark)
    assert found.demanded
    assert not found.ordered


@pytest.mark.parametrize(
    "remark",
    ["The commit hook sorts them.", "設定は不要です。", "<!-- NEVER -->", "```python\nuse = must\n```"],
)
def test_a_description_demands_nothing(remark):
    assert orders(remark).demanded == 0


def test_each_sentence_of_a_line_counts_by_itself():
    found = orders("Never wait. Ids must do. The shop sells socks")
    assert (found.text, found.order_share, found.demand_share) == (41, 10 / 41, 21 / 41)


@pytest.mark.parametrize(
    ("opening", "second_line", "is_standing"),
    [
        ("Whatever else it is that has been changed, you must", "run the linter.", True),
        ("Whatever else it is that has been changed, you must", "- run the linter.", False),
        ("Whatever else it is that has been changed, you must", "**Then:** run the linter.", False),
        ("Whatever else it is that you've changed, you must", "run the linter.", False),
    ],
)
def test_a_sentence_that_an_editor_wrapped_is_read_whole(opening, second_line, is_standing):
    assert orders(f"{opening}\n{second_line}").is_standing is is_standing
