"""Makes the rows that the log reader would give, for tests of the arithmetic."""

from itertools import count

from claude_audit.claude_code.catalog import read_catalog
from claude_audit.domain.logs import Chain, Request, Session, Window
from claude_audit.domain.names import Names
from claude_audit.spend.prices import Prices
from claude_audit.spend.totals import keep_books
from tests.log_builder import OPUS, START

MILLION = 1_000_000
PRICES = Prices(read_catalog(), {})
WHOLE = Window()

_numbers = count()


def request(model=OPUS, *, time=START, input=0, write=0, write_1h=0, read=0, output=0, **fields):
    """Opus 5.6 costs, per million: input $4, output $20, read $0.20, a 5m write $5 and a 1h write $8."""
    usual = {
        "key": f"reply {next(_numbers)}",
        "context": input + write + read,
        "cached": write + read,
        "final": True,
        "arrivals": [],
    }
    figures = {"input": input, "write": write, "write_1h": write_1h, "read": read, "output": output}
    return Request(time=time, model=model, **figures, **usual | fields)


def session(requests, name="s", *, chains=(), **fields):
    main = [Chain("main", requests)] if requests else []
    return Session(id=name, path=name, chains=[*main, *chains], **fields)


def spend_of_sessions(*sessions, window=WHOLE):
    books = keep_books(sessions, window, PRICES, Names())
    return books.spend_of(books.sessions)


def spend_of(requests, window=WHOLE):
    return spend_of_sessions(session(requests), window=window)


def ledger(*requests):
    return spend_of(list(requests)).ledgers[0]
