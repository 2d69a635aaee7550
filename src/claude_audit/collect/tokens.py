"""Token counters. Each vocabulary is loaded on first use, and each distinct text is counted once."""

import re
from functools import cache, partial

from claude_audit.domain.memory import CountTokens
from claude_audit.domain.problem import UsageError

# ctok needs about 100 bytes per character, so a long text is counted in pieces.
PIECE = 50_000
OVERLAP = 200
_WORD_START = re.compile(r"(?<=\s)\S")


@cache
def claude_counter(version: str) -> CountTokens:
    """A counter for the Claude models that have this version of the tokenizer."""
    return cache(partial(_count_in_pieces, version=version))


def _count_in_pieces(text: str, version: str) -> int:
    total = 0
    start = 0
    while len(text) - start > 2 * PIECE:
        cut = _word_start_near(text, start + PIECE)
        # The overlap is counted with both pieces and taken off once, which cancels the cut's effect.
        total += _count(text[start : cut + OVERLAP], version)
        total -= _count(text[cut : cut + OVERLAP], version)
        start = cut
    return total + _count(text[start:], version)


def _word_start_near(text: str, offset: int) -> int:
    word = _WORD_START.search(text, offset, offset + PIECE // 2)
    return word.start() if word else offset


def _count(text: str, version: str) -> int:
    if not text:
        return 0
    from claude_audit.collect.vocabulary import count_tokens

    return count_tokens(text, version)


def tiktoken_counter(name: str) -> CountTokens:
    """A counter for another maker's model. `name` is an encoding or an OpenAI model."""
    import tiktoken

    known = tiktoken.list_encoding_names()
    try:
        encoding = tiktoken.get_encoding(name) if name in known else tiktoken.encoding_for_model(name)
    except KeyError:
        raise UsageError(f"--tokenizer: unknown name {name!r}. Try one of {', '.join(known)}.") from None
    except (OSError, ValueError):
        raise UsageError(f"--tokenizer: tiktoken could not fetch the vocabulary of {name}.") from None
    return cache(lambda text: len(encoding.encode_ordinary(text)))
