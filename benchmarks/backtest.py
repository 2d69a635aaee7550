"""Checks the cost model against real logs: python -m benchmarks.backtest FOLDER...

Each folder's sources must add up to its bill. Over all of them, the replay under the TTL that was in
force must give back the cost of idle-time misses within 5%, and the bill within 1%.
"""

import sys
from itertools import accumulate, groupby, pairwise
from pathlib import Path

from claude_audit.claude_code.catalog import read_catalog
from claude_audit.domain.logs import Chain, Window, ttl_used
from claude_audit.domain.names import Names
from claude_audit.logs.find import find_sessions
from claude_audit.logs.sessions import read_session
from claude_audit.spend.ledger import ledger_of
from claude_audit.spend.prices import Prices
from claude_audit.spend.replay import on_each_ttl, predicted_loss, surviving_prefix
from claude_audit.spend.totals import keep_books
from claude_audit.system.files import Files


def predicted_misses(accounts):
    """The number and cost of the misses that timestamps alone predict."""
    surviving, costs = surviving_prefix(accounts), []
    for entry in accounts:
        other, ttl = {rebuild.index for rebuild in entry.rebuilds if rebuild.cause != "idle"}, "5m"
        for index, (previous, request) in enumerate(pairwise(entry.chain.requests), 1):
            ttl, tariff = ttl_used([previous]) or ttl, entry.tariffs[index]
            if index not in other and (lost := predicted_loss(previous, request, ttl, surviving)):
                costs.append(lost * (tariff.write(ttl_used([request]) or ttl) - tariff.read))
    return costs


def by_ttl_in_force(accounts, prices):
    """The chains, cut where their TTL changed."""
    stretches = {"5m": [], "1h": []}
    for entry in accounts:
        requests = entry.chain.requests
        ttls = accumulate(requests, lambda last, r: ttl_used([r]) or last, initial=ttl_used(requests) or "5m")
        for ttl, pairs in groupby(zip(list(ttls)[1:], requests, strict=True), key=lambda pair: pair[0]):
            chain = Chain(entry.chain.kind, [request for _, request in pairs])
            stretches[ttl].append(ledger_of(entry.session, chain, prices))
    return stretches


def main(folders):
    prices = Prices(read_catalog(), {})
    rebuilds, predicted, bill, replayed, worst_sum = [], [], 0, 0, 0
    for folder in folders:
        sessions = [read_session(files) for files in find_sessions(Files(), [Path(folder)])]
        books = keep_books(sessions, Window(), prices, Names())
        analysis = books.spend_of(books.sessions)
        worst_sum = max(worst_sum, abs(sum(analysis.sources.values()) / analysis.bill.usd - 1))
        rebuilds += analysis.rebuilds
        bill += analysis.bill.usd
        for kind in ("main", "subagent"):
            accounts = analysis.of_kind(kind)
            predicted += predicted_misses(accounts)
            for ttl, stretches in by_ttl_in_force(accounts, prices).items():
                replayed += on_each_ttl(stretches)[ttl]
    idle = [rebuild.usd for rebuild in rebuilds if rebuild.cause == "idle"]
    idle_error, bill_error = sum(predicted) / sum(idle) - 1, replayed / bill - 1
    print(f"{len(folders)} sets, {len(rebuilds)} rebuilds; sources are within {worst_sum:.4%} of the bill")
    print(f"idle misses, real: {len(idle)}, ${sum(idle):.2f}")
    print(f"idle misses, predicted: {len(predicted)}, ${sum(predicted):.2f} ({idle_error:+.1%})")
    print(f"bill: real ${bill:,.2f}; replayed ${replayed:,.2f} ({bill_error:+.2%})")
    return int(worst_sum > 0.001 or abs(idle_error) > 0.05 or abs(bill_error) > 0.01)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
