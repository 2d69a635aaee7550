"""What is known of each model: rules/models.yaml, as types."""

import re
from datetime import date
from typing import Literal

from msgspec import Struct

type Provider = Literal["anthropic", "aws", "bedrock", "vertex", "foundry"]

_SPELLING = re.compile(
    r"(?:.*/)?(?:[a-z-]+\.)?(?:anthropic\.)?(claude-.+?)(?:-0)?(?:[-@]\d{8}|@default|-latest)?(?:-v\d(?::\d)?)?"
)


class LongPrompt(Struct, frozen=True):
    """Factors for the whole of a request whose prompt is `over` so many tokens."""

    over: int
    input: float
    output: float
    until: date | None = None


class EarlierRead(Struct, frozen=True):
    read: float
    until: date


class Price(Struct, frozen=True, forbid_unknown_fields=True):
    """USD per million tokens. Writes default to 1.25 and 2 times the input price."""

    input: float
    output: float
    read: float
    write_5m: float | None = None
    write_1h: float | None = None
    fast: float | None = None
    regional: bool = False
    long: LongPrompt | None = None
    earlier: EarlierRead | None = None


class Traits(Struct, frozen=True, forbid_unknown_fields=True):
    """The defaults are what Claude Code does with an id that it does not know."""

    tokenizer: str = "4.8"
    window: int = 200_000
    effort: str | None = "high"
    lacks_effort: tuple[str, ...] = ()
    ignores_user_effort: bool = False
    defers_tools: Literal["always", "not-on-vertex", "never"] = "always"


class Model(Struct, frozen=True, forbid_unknown_fields=True):
    price: Price | None = None
    traits: Traits = Traits()


class Catalog(Struct, frozen=True):
    dated: date
    models: dict[str, Model]
    aliases: dict[Provider, dict[str, str]]
    retired: dict[str, str]
    factors: dict[str, float]

    def model(self, spelling: str) -> Model:
        return self.models.get(spelling) or self.models.get(canonical(spelling)) or Model()


def canonical(spelling: str) -> str:
    """A model id without its provider's prefix and suffix, its date and `[1m]`."""
    name = spelling.lower().removesuffix("[1m]")
    match = _SPELLING.fullmatch(name[-200:])
    return match[1] if match else name


def family(spelling: str) -> str | None:
    return next((name for name in ("opus", "sonnet", "haiku", "fable") if name in spelling.lower()), None)
