"""A fix is data: its edits, what it needs, what it gives up, and its saving."""

from pathlib import Path
from typing import Literal

from msgspec import Struct
from pydantic import BaseModel, ConfigDict, Field

type Basis = Literal["measured", "counted", "replayed", "upper-bound"]
type Value = str | int | bool | list[str]

# What a fix does, which decides its rank in the final line:
# cause      removes what made the cost, such as a looping hook. It ranks by that cost.
# setting    makes the same work cheaper. It ranks by its saving.
# downgrade  saves by a cheaper main model or less effort, and comes last.
# repair     makes an input work as meant, which may add tokens. It is never the final line.
type FixKind = Literal["cause", "setting", "downgrade", "repair"]


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class SetKey(Frozen):
    """Sets a key in a JSON file, which is made if it is absent, or in Markdown frontmatter."""

    op: Literal["set"] = "set"
    path: Path
    key: tuple[str, ...]
    value: Value


class RemoveKey(Frozen):
    """Removes a key from a JSON file, or from Markdown frontmatter."""

    op: Literal["remove"] = "remove"
    path: Path
    key: tuple[str, ...]


class MoveLines(Frozen):
    """Moves lines to a new file. Make a fix's moves from the last to the first, so that numbers hold."""

    op: Literal["move"] = "move"
    path: Path
    first_line: int
    last_line: int
    to: Path
    header: str | None = Field(description="It goes above the lines.")
    pointer: str | None = Field(description="It takes their place.")


type Edit = SetKey | RemoveKey | MoveLines


class Saving(Struct, frozen=True):
    """What the fix would have saved in the window."""

    usd: float
    basis: Basis
    low: float | None = None  # where the method gives a range
    high: float | None = None
    remark: str = ""  # such as "at today's size"


class Fix(Struct, frozen=True, kw_only=True):
    """Give `edits`, `action` or both. `domain.sentences` makes the words."""

    edits: tuple[Edit, ...] = ()
    action: str = ""  # a habit, a command or a judgement; or the words for edits that need their own
    kind: FixKind = "setting"
    needs: str | None = None  # the version of Claude Code that knows it, if the user's is older
    trade_off: str = ""  # what it gives up
    reason: str = ""  # the finding in short, for a final line whose fix has named the cause already
    saving: Saving | None = None
    tokens: int | None = None  # that it takes off every request
