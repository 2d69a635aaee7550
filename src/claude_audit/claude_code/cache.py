"""The prompt cache, and compaction."""

from typing import Literal

# Auto-compaction starts this many tokens below the window.
COMPACTION_MARGIN = 33_000


type Ttl = Literal["5m", "1h"]
TTL_SECONDS: dict[str, int] = {"5m": 300, "1h": 3600}
