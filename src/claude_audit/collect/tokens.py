"""Token counters. Each vocabulary is loaded on first use, and each distinct text is counted once."""

import re
from functools import cache

from claude_audit.domain.memory import CountTokens
from claude_audit.domain.problem import UsageError

# ctok counts a whole one-message request. This is the part that is not the text.
FRAMES = {"3.0": 7, "4.7": 11, "4.8": 6}
# It needs about 100 bytes per character, so a long text is counted in pieces.
PIECE = 50_000
OVERLAP = 200
_WORD_START = re.compile(r"(?<=\s)\S")


@cache
def claude_counter(version: str) -> CountTokens:
    def whole(text: str) -> int:
        from ctok import token_count

        return int(token_count(text, version)) - FRAMES[version] if text else 0

    @cache
    def count(text: str) -> int:
        total = start = 0
        while len(text) - start > 2 * PIECE:
            word = _WORD_START.search(text, start + PIECE, start + PIECE + PIECE // 2)
            cut = word.start() if word else start + PIECE
            # The overlap is counted with both pieces and taken off once, which cancels the cut's effect.
            total += whole(text[start : cut + OVERLAP]) - whole(text[cut : cut + OVERLAP])
            start = cut
        return total + whole(text[start:])

    return count


def tiktoken_counter(name: str) -> CountTokens:
    """`name` is an encoding or an OpenAI model."""
    import tiktoken

    known = tiktoken.list_encoding_names()
    try:
        encoding = tiktoken.get_encoding(name) if name in known else tiktoken.encoding_for_model(name)
    except KeyError:
        raise UsageError(f"--tokenizer: unknown name {name!r}. Try one of {', '.join(known)}.") from None
    except (OSError, ValueError):
        raise UsageError(f"--tokenizer: tiktoken could not fetch the vocabulary of {name}.") from None
    return cache(lambda text: len(encoding.encode_ordinary(text)))
