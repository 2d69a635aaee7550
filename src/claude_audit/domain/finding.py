"""Rules and their findings."""

from enum import StrEnum
from pathlib import Path
from typing import Literal

from msgspec import Struct
from pydantic import BaseModel, ConfigDict, Field

from claude_audit.domain.origin import Area

type Basis = Literal["measured", "counted", "replayed", "upper-bound"]


class Severity(StrEnum):
    RED = "RED"
    AMBER = "AMBER"
    GREEN = "GREEN"

    @property
    def rank(self) -> int:
        return ("RED", "AMBER", "GREEN").index(self.value)


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Cost(Frozen):
    """What the subject cost in the window. Costs overlap: never add them."""

    model_config = ConfigDict(defer_build=False)

    usd: float | None = None
    tokens: int | None = Field(default=None, description="Tokens that it adds to every request.")
    basis: Basis | None = None


class Finding(Frozen):
    model_config = ConfigDict(defer_build=False)

    rule: str
    subject: str = Field(description="With `rule`, it identifies the finding across runs.")
    area: Area
    severity: Severity
    finding: str
    evidence: str
    path: Path | None = None
    line: int | None = None
    fix: str | None = None
    cost: Cost = Field(default_factory=Cost)
    saving_usd: float | None = None
    saving_basis: Basis | None = None
    headline: bool = Field(default=False, description="Shown without --all even when GREEN.")
    ignored: str | None = Field(default=None, description="The reason given in the config. It is then GREEN.")
    change: Literal["new", "worse", "same"] | None = Field(default=None, description="Against --base.")


class Rule(Struct, frozen=True):
    """A page of rules/."""

    id: str
    title: str
    page: str
    area: Area | None = None  # None: each finding is in its input's area
    thresholds: dict[str, float] = {}
