"""What a compaction involves, as measured on 85 real ones. Tokens are those of the old tokenizer."""

from typing import NamedTuple


class Toll(NamedTuple):
    """What one compaction takes."""

    summary: float  # tokens of output
    kept: float  # tokens above the prefix afterwards
    regrowth: float  # tokens that soon come on top, half of them files that are read again
    requests: float  # extra ones


BEST = Toll(summary=3_200, kept=11_300, regrowth=12_600, requests=1.3)
MIDDLE = Toll(summary=3_400, kept=11_300, regrowth=18_000, requests=3)
WORST = Toll(summary=4_900, kept=17_900, regrowth=24_000, requests=5)
