"""Tells text that is plainly a path, a glob or an id from text that only stands where one would.

Only the first may be printed: the second can be a URL with a password, or anything else.
"""

import re

# A first folder with a dot inside may be a host, and what follows a host may be a token.
_START = r"(?:~?/|\.\.?/)?(?![^/]*\w\.\w[^/]*/)"
_PATH = re.compile(_START + r"(?:[\w.-]+/)*[\w.-]*\.[A-Za-z]{1,8}")
_GLOB = re.compile(_START + r"(?:[\w.*{},\[\]!-]+/)*[\w.*{},\[\]-]*")
_WILDCARDS = ("**", "*.", "/*")
_MODEL_ID = re.compile(r"(?!.*//)[\w.:/@\[\]-]+")
LONGEST_PLAIN = 200
# What a report shows in place of any other text.
UNNAMED = "…"


def is_plain_path(text: str) -> bool:
    """Ordinary names, joined by slashes and ending in an extension."""
    return len(text) <= LONGEST_PLAIN and _PATH.fullmatch(text) is not None


def is_plain_glob(text: str) -> bool:
    """A plain path, or ordinary names with a wildcard where one belongs."""
    has_wildcard = any(wildcard in text for wildcard in _WILDCARDS)
    if not has_wildcard:
        return is_plain_path(text)
    return len(text) <= LONGEST_PLAIN and _GLOB.fullmatch(text) is not None


def is_plain_model_id(text: str) -> bool:
    """One word with the signs that any provider's model ids have, and no URL."""
    return len(text) <= LONGEST_PLAIN and _MODEL_ID.fullmatch(text) is not None
