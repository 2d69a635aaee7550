"""Prices, sources, replay, and the final line."""

from datetime import UTC, datetime

import genai_prices
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from claude_audit.claude_code.catalog import read_catalog
from claude_audit.domain.cuts import Restart
from claude_audit.domain.logs import Arrival, Window
from claude_audit.spend.cuts import payback, replay_window
from claude_audit.spend.prices import Prices
from claude_audit.spend.replay import on_each_ttl
from tests.log_builder import OPUS, SONNET, START, Log
from tests.machine import slug
from tests.rows import request
from tests.rows import spend_of as analysis_of

CATALOG = read_catalog()
PRICES = Prices(CATALOG, {})
# genai-prices 0.4.2 has no entry for these under Anthropic.
ONLY_OURS = {"claude-mythos-preview", "claude-mythos-5", "claude-mythos-5-1"}
MILLION = 1_000_000


@pytest.mark.parametrize("model", sorted(set(CATALOG.models) - ONLY_OURS))
def test_prices_agree_with_genai_prices(model):
    ours = analysis_of([request(model, input=1000, write=2000, read=30_000, output=500)]).bill.usd
    usage = genai_prices.Usage(
        input_tokens=33_000, cache_write_tokens=2000, cache_read_tokens=30_000, output_tokens=500
    )
    when = datetime.fromtimestamp(START, UTC)
    theirs = genai_prices.calc_price(usage, model, provider_id="anthropic", genai_request_timestamp=when)
    assert ours == approx(float(theirs.total_price))


@pytest.mark.parametrize(
    ("model", "fields", "per_million"),
    [
        (OPUS, {"write": 1000, "write_1h": 1000}, 8),
        (OPUS, {"read": 1000, "surcharges": ("fast", "us")}, 0.2 * 2 * 1.1),
        ("claude-opus-5[1m]", {"input": 1000}, 5),
        ("global.anthropic.claude-opus-4-6-v1", {"input": 1000}, 5),
        ("eu.anthropic.claude-sonnet-4-5-20250929-v1:0", {"input": 1000}, 3.3),
        ("us.anthropic.claude-opus-4-1-20250805-v1:0", {"input": 1000}, 15),
        ("claude-haiku-4-5@20251001", {"input": 1000}, 1),
        ("claude-opus-4-20250514", {"input": 1000}, 15),
        ("claude-haiku-5-5", {"input": 100_000}, 0.1),
        ("claude-haiku-5-5", {"input": 100_001}, 0.5),
        ("claude-opus-4-6", {"input": 300_000}, 5),
        ("claude-opus-4-6", {"input": 300_000, "time": 1_770_000_000}, 10),
        ("claude-sonnet-5-5", {"read": 1000, "time": 1_790_000_000}, 0.2),
    ],
)
def test_tiers_regions_and_spellings(model, fields, per_million):
    one = request(model, **fields)
    assert analysis_of([one]).bill.usd == approx(one.context * per_million / MILLION)


def test_an_unknown_model_is_named_until_the_config_prices_it(machine):
    machine.log(Log().reply(model="claude-opus-5-9", output=0, usage={"input_tokens": 0}))
    assert machine.report()["usage"]["usd"] is None
    assert "claude-opus-5-9" in machine.findings("input-problem")[0]["finding"]
    machine.write({".claude-audit.toml": '[prices."claude-opus-5-9"]\ninput = 8\noutput = 1\nread = 1\n'})
    assert machine.report()["usage"]["usd"] == approx(20_000 * 10 / MILLION)


COUNT = st.integers(0, 200_000) | st.just(0)
STEP = st.fixed_dictionaries(
    {
        "model": st.sampled_from([OPUS, SONNET, "claude-haiku-5-5", "unknown"]),
        **dict.fromkeys(("input", "write", "read", "output"), COUNT),
        "final": st.booleans(),
        "signs": st.sampled_from([(), ("compaction",)]),
        "arrivals": st.lists(
            st.builds(
                Arrival, st.sampled_from(["prompts", "hook: A", "tool: B"]), st.integers(1, 9000), st.just("")
            )
        ),
    }
)


@given(st.lists(STEP, min_size=1, max_size=12), st.integers(0, 5000))
def test_sources_are_never_negative_and_add_up_to_the_bill(steps, span):
    requests = [request(time=START + 400 * index, **step) for index, step in enumerate(steps)]
    analysis = analysis_of(requests, Window(span=span))
    assert sum(analysis.sources.values()) == approx(analysis.bill.usd or 0, abs=1e-8)
    assert min(analysis.sources.values(), default=0) > -1e-8


def test_a_result_pays_its_write_and_every_later_read(machine):
    log = (
        Log()
        .reply(tool=("Bash", {"command": "cd app && CI=1 npm test -- --watch"}))
        .reply(10_000)
        .repeat(3, 0)
    )
    assert machine.log(log).report()["usage"]["by_source"]["shell: npm test"] == approx(
        10_000 * (5 + 3 * 0.2) / MILLION
    )


def test_memory_is_priced_in_subagents_that_load_it(machine):
    folder = f"~/.claude/projects/{slug(machine.cwd)}/s1/subagents"
    machine.write({"CLAUDE.md": "Run the tests."}).log(Log().repeat(3))
    for name, kind in (("a", "general-purpose"), ("b", "Explore")):
        machine.write(
            {
                f"{folder}/agent-{name}.jsonl": Log(name).repeat(2),
                f"{folder}/agent-{name}.meta.json": {"agentType": kind},
            }
        )
    cost = machine.findings("memory-file-size")[0]["cost"]
    assert cost["usd"] == approx(cost["tokens"] * (2 * 5 + 3 * 0.2) / MILLION)


@given(gaps=st.lists(st.sampled_from([10, 290, 400, 3000, 5000]), min_size=1, max_size=15))
def test_replaying_a_ttl_gives_the_bill_of_a_session_that_had_it(gaps):
    def session(seconds):
        time, requests = START, [request(write=30_000, write_1h=30_000 * (seconds > 300), output=100)]
        for gap in gaps:
            time, cached = time + gap, requests[-1].context
            write = 1000 + cached * (gap > seconds)
            requests.append(
                request(
                    time=time, read=cached * (gap <= seconds), write=write, write_1h=write * (seconds > 300)
                )
            )
        return analysis_of(requests)

    real = {"5m": session(300).bill.usd, "1h": session(3600).bill.usd}
    assert on_each_ttl(session(300).ledgers) == approx(real) == on_each_ttl(session(3600).ledgers)


def test_an_earlier_compaction_pays_for_its_summary_and_prefix():
    restart = Restart(cached=0, summary=5000, kept=20_000, measured=False)

    def saving(later):
        requests = [request(write=20_000), request(time=START + 1, read=20_000, write=80_000)]
        requests += [request(time=START + 2 + n, read=100_000) for n in range(later)]
        (entry,) = analysis_of(requests).ledgers
        return replay_window(entry, 100_000, restart)[0], payback(entry, restart)

    cost = 100_000 * 0.2 + 5000 * 20 + 40_000 * 4.8
    assert saving(100)[0] == approx((101 * 60_000 * 0.2 - cost) / MILLION)
    assert saving(24)[0] < 0 < saving(26)[0]
    assert (saving(1)[1].compact, saving(1)[1].clear) == (approx(26, abs=1), approx(6, abs=1))


def test_switches_are_tied_to_their_setting(machine):
    log = Log(prefix=150_000).reply()
    for model in (SONNET, OPUS) * 3:
        log.reply(model=model)
    report = machine.write({".claude/settings.json": {"model": "opusplan"}}).log(log).report()
    (finding,) = (finding for finding in report["findings"] if finding["rule"] == "model-switch")
    assert finding["evidence"] == ".claude/settings.json:2, 6 switches"
    assert 0 < finding["saving_usd"] < finding["cost"]["usd"]
    assert report["highest_leverage"]["text"].startswith(
        f'Highest leverage: set "model": "{OPUS}" in .claude/settings.json:2;'
    )


def test_an_upper_bound_never_outranks_a_red(machine):
    log = Log().repeat(8, 5000, tool=("Bash", {"command": "npm test"}))
    assert machine.log(log).report()["highest_leverage"]["rule"] == "output-filter"
    machine.write({"/crontab": "*/10 * * * * claude -p x\n"})
    assert machine.report()["highest_leverage"]["rule"] == "schedule-interval"


def test_a_ttl_saves_only_against_what_was_paid(machine):
    earlier = Log("a", ttl="1h", prefix=100_000).reply().repeat(9, after=600)
    assert machine.log(earlier, Log("b", start=START + 86_400).reply()).flagged("cache-ttl") == []


def test_an_old_client_takes_its_default_model_from_the_log(machine):
    setup = machine.log(Log(version="2.0.76").reply(model="claude-opus-4-5-20251101")).report()["setup"]
    assert (setup["model"]["value"], setup["tokenizer"]) == ("claude-opus-4-5-20251101", "ctok 3.0")
    assert setup["deferral"]["value"] is False


def test_a_ttl_that_is_set_already_is_not_proposed_again(machine):
    machine.log(Log(prefix=100_000).reply().repeat(5, after=600))
    assert '"promptCacheTtl": "1h"' in machine.report()["highest_leverage"]["text"]
    assert (
        "promptCacheTtl" not in machine.write({"~/.claude/settings.json": {"promptCacheTtl": "1h"}}).run().out
    )


@pytest.mark.parametrize(
    "log", [Log().reply(), Log().tools(db=3).reply(tool=("REPL", {}))], ids=["unseen", "code-mode"]
)
def test_no_data_is_not_unused(machine, log):
    machine.write({"~/.claude.json": {"mcpServers": {"db": {"command": "db"}}}}).log(log)
    assert machine.flagged("mcp-server-use") == []
    assert machine.report()["setup"]["mcp_servers"][0]["calls"] is None


def test_a_connector_is_known_from_the_log_alone(machine):
    machine.log(Log().tools(claude_ai_Slack=4).reply())
    assert (
        machine.flagged("mcp-server-use")[0]["fix"] == "Turn claude.ai Slack off for this project with /mcp"
    )
    assert machine.flagged("mcp-server-use", ENABLE_CLAUDEAI_MCP_SERVERS="false") == []
