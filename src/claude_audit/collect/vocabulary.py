"""Loads ctok's vocabulary in a third of its own time, which was the longest serial step of a run.

It skips the evidence that is stored with each piece, and parses the plain pieces all at once. That leans
on ctok's internals, so pyproject.toml pins its minor version and a test compares the two vocabularies.
"""

from functools import cache
from importlib.resources import files
from typing import Any

import msgspec
from ctok.constants import ATOM_TO_GLYPH
from ctok.engine import ReverseTrie, tile
from ctok.main import FAMILIES, TokenizerModel

ESCAPE = "⟨"  # opens a marker or a byte
SEPARATOR = "⟨⟩"  # no piece holds it
SPECIAL_GROUPS = ("bytes_fallback", "contractions")


class _Document(msgspec.Struct):
    meta: dict[str, Any]
    tokens: dict[str, dict[str, msgspec.Raw]]  # by group: each piece, with its evidence left undecoded


def count_tokens(text: str, version: str) -> int:
    """Of the text alone, without the frame of a request."""
    tokens, _ = tile(text, load_model(version))
    return int(tokens)


@cache
def load_model(version: str) -> Any:
    family = FAMILIES[{"3.0": "v3"}.get(version, f"v{version}")]
    document = msgspec.json.decode((files("ctok") / "data" / family.pieces).read_bytes(), type=_Document)
    special = {name: document.tokens.pop(name) for name in SPECIAL_GROUPS}
    written = [piece for group in document.tokens.values() for piece in group]
    parsed = _with_glyphs(written)
    # ctok gets the pieces that it treats apart: single characters, and those with escaped bytes.
    own = [piece for piece, plain in zip(written, parsed, strict=True) if len(plain) == 1 or ESCAPE in plain]
    model = TokenizerModel({"meta": document.meta | dict(family.meta), "tokens": special | {"own": own}})
    model.vocab = model.vocab.union(piece for piece in parsed if ESCAPE not in piece)
    model.trie = ReverseTrie(model.vocab)
    return model


def _with_glyphs(pieces: list[str]) -> list[str]:
    text = SEPARATOR.join(pieces)
    for marker, glyph in ATOM_TO_GLYPH.items():
        text = text.replace(marker, glyph)
    return text.split(SEPARATOR)
