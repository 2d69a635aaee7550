"""Makes the words of a fix from its data. No other module does."""

import json

from claude_audit.claude_code.settings import Setting
from claude_audit.domain.fix import Edit, Fix, MoveLines, RemoveKey, Saving, SetKey
from claude_audit.domain.place import Place
from claude_audit.words import dollars, joined, listed, lower_first, roughly, upper_first

MOST_EDITS_NAMED = 4
THEN = ", then "


def fix_sentence(fix: Fix, place: Place) -> str:
    """What to do, and what that gives up. It can be done without reading more."""
    update = update_words(fix.needs) if fix.needs else None
    sentence = upper_first(joined(update, steps_words(fix, place), by=THEN))
    return f"{sentence} ({fix.trade_off})" if fix.trade_off else sentence


def steps_words(fix: Fix, place: Place) -> str:
    """What to do, as a part of a sentence."""
    edits = (_edit_words(edit, place) for edit in fix.edits)
    return lower_first(fix.action) or listed(edits, most=MOST_EDITS_NAMED)


def update_words(version: str) -> str:
    """How the sentence of a fix begins, if the user's client is too old for it."""
    return f"Update Claude Code to {version} or later"


def once_updated(sentence: str) -> str:
    """The sentence of a fix that needs an update, for where another row asks for that."""
    _, _, steps = sentence.partition(THEN)
    return f"Once updated, {steps}" if steps else sentence


def saving_words(saving: Saving, spend: float) -> str:
    """Such as "about $59 ($49 to $62) of $212.40". Only what was measured is given to the cent."""
    if saving.basis == "measured":
        amount = dollars(saving.usd)
    elif saving.basis == "upper-bound":
        amount = f"up to {roughly(saving.usd)}"
    else:
        amount = f"about {roughly(saving.usd)}"
    if saving.low is not None and saving.high is not None:
        amount += f" ({roughly(saving.low)} to {roughly(saving.high)})"
    return f"{amount} of {dollars(spend)} {saving.remark}".rstrip()


def _edit_words(edit: Edit, place: Place) -> str:
    file = place.show(edit.path)
    match edit:
        case SetKey(key=(*parents, name)):
            return f"set {_json(name)}: {_json(edit.value)}{_under(parents)} in {file}"
        case RemoveKey(key=(*parents, name)):
            return f"remove {_removed_words(parents, name)} from {file}"
        case MoveLines():
            return f"move lines {edit.first_line} to {edit.last_line} of {file} to {place.show(edit.to)}"
    raise ValueError("an edit with no key")


def _removed_words(parents: list[str], name: str) -> str:
    if parents == [Setting.ENV]:
        return name
    return _json(name) + _under(parents[-1:])


def _under(parents: list[str]) -> str:
    return f" under {'.'.join(map(_json, parents))}" if parents else ""


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
