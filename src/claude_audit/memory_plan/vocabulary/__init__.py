"""Words that tell orders from reference, in the languages that memory files are most written in."""

import re


def any_of(*alternatives: str) -> re.Pattern[str]:
    """One pattern, in which letter case is ignored, from one alternative for each language or idea."""
    return re.compile("|".join(alternatives), re.IGNORECASE)
