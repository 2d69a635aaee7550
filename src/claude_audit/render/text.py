"""Keeps users' text as text."""

import re

# Control codes, line and direction overrides, and halves of characters.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKUP = re.compile(r"[\\`*\[\]<>|]|&(?=#?\w+;)|\$(?!\d)|(?<![^\W_])_|_(?![^\W_])|~(?!/)|(?<=\S)~")
_AUTOLINK = re.compile(r"@|://|www\.|#\d|:[a-z_]+:")


def plain(text: str) -> str:
    """One line that a terminal or a CI log shows and never obeys."""
    text = _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
    # These two start a command to a CI runner.
    text = re.sub(r"(?<!\S)::", r"\\::", text)
    return text.replace("##[", "##\\[")


def markdown(text: str) -> str:
    """Text that Markdown shows as it is, with no markup, link or mention."""
    return " ".join(map(_markdown_word, plain(text).split(" ")))


def _markdown_word(word: str) -> str:
    # Only a code span keeps GitHub from making a mention, a link or an emoji of a word.
    if _AUTOLINK.search(word) and not re.search(r"[`|\\<]", word):
        return f"`{word}`"
    return _MARKUP.sub(lambda match: "\\" + match[0], word)


def markdown_table(headers: list[str], rows: list[list[str]], right: frozenset[int] = frozenset()) -> str:
    """The cells are Markdown already."""
    rule = ["--:" if column in right else "---" for column in range(len(headers))]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (headers, rule, *rows))
