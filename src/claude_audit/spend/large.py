"""Finds the named things that cost much, in large pieces or by coming again and again."""

from collections.abc import Mapping
from statistics import median
from typing import NamedTuple

from claude_audit.domain import owners
from claude_audit.domain.spend import Spend
from claude_audit.spend.sources import Piece, pieces

NAMED = (owners.FILE, owners.MEMORY, owners.SKILL, owners.REMINDER, owners.IMAGES, owners.MCP, owners.TOOL)
LOADS_OF_A_RESENT_FILE = 3  # in one chain. A compaction or two explains fewer


class LargeSource(NamedTuple):
    """One source, with only those of its pieces that are no ordinary work."""

    name: str
    usd: float
    pieces: list[Piece]
    usual_tokens: int


def large_sources(spend: Spend, thresholds: Mapping[str, float]) -> list[LargeSource]:
    """The thresholds are those of `large-source`. One named only `owners.MEMORY` is many rules together."""
    least = max(thresholds["min_share"] * spend.usd, thresholds["min_usd"])
    resent = _resent_memory(spend, least)
    kinds = tuple(kind for kind in NAMED if not (resent and kind == owners.MEMORY))
    dear = [name for name, usd in spend.sources.items() if usd >= least and name.startswith(kinds)]
    by_name = _pieces_of(spend, dear)
    wasteful = {name: _wasteful(name, by_name[name], thresholds) for name in dear} | {owners.MEMORY: resent}
    found = (_summed(name, of_one) for name, of_one in wasteful.items() if of_one)
    return [source for source in found if source.usd >= least]


def _pieces_of(spend: Spend, names: list[str]) -> dict[str, list[Piece]]:
    by_name: dict[str, list[Piece]] = {name: [] for name in names}
    if names:
        logged = {
            name for one in spend.ledgers for name in one.sources if spend.names.source(name) in by_name
        }
        holding = (ledger for ledger in spend.ledgers if not logged.isdisjoint(ledger.sources))
        for piece in pieces(holding, lambda arrival: arrival.source in logged):
            by_name[spend.names.source(piece.arrival.source)].append(piece)
    return by_name


def _resent_memory(spend: Spend, least: float) -> list[Piece]:
    """Several rules that each chain was sent again and again are one fault, however small each is."""
    costs = spend.sources_under(owners.MEMORY)
    if len(costs) < 2 or sum(costs.values()) < least:
        return []
    loads = list(pieces(spend.ledgers, lambda arrival: arrival.source.startswith(owners.MEMORY)))
    needed = {(id(piece.ledger), piece.arrival.source) for piece in loads}
    return loads if len(loads) >= LOADS_OF_A_RESENT_FILE * len(needed) else []


def _summed(name: str, of_one: list[Piece]) -> LargeSource:
    usual_tokens = round(median(piece.tokens for piece in of_one))
    return LargeSource(name, sum(piece.usd for piece in of_one), of_one, usual_tokens)


def _wasteful(name: str, all_pieces: list[Piece], thresholds: Mapping[str, float]) -> list[Piece]:
    large = [piece for piece in all_pieces if piece.tokens >= thresholds["large_tokens"]]
    sizeable = [piece for piece in all_pieces if piece.tokens >= thresholds["sizeable_tokens"]]
    if name.startswith(owners.MCP):
        return sizeable
    if name.startswith(owners.TOOL):
        # Growth that a tool's own bytes cannot hold came from something that the log does not show.
        return [piece for piece in large if piece.arrival.size >= piece.tokens]
    # Short reads of the file that is being worked on are the work itself.
    repeats = sizeable if name.startswith(owners.FILE) else all_pieces
    return repeats if len(repeats) >= thresholds["many_times"] else large
