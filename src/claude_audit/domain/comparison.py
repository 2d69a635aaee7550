"""A setup beside the one at a git revision."""

from pathlib import Path

from msgspec import Struct

from claude_audit.domain.setup import Setup


class Comparison(Struct, frozen=True):
    """Start-up tokens per file at a git revision."""

    revision: str
    tokens: dict[Path, int]

    def changes(self, setup: Setup) -> dict[Path, tuple[int, int]]:
        """Tokens before and after for each file that differs, largest change first."""
        now = setup.startup_tokens()
        pairs = {path: (self.tokens.get(path, 0), now.get(path, 0)) for path in sorted({*self.tokens, *now})}
        changed = (item for item in pairs.items() if item[1][0] != item[1][1])
        return dict(sorted(changed, key=lambda item: -abs(item[1][1] - item[1][0])))
