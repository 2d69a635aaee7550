"""Makes the words of a fix from its data. No other module does."""

import json

from claude_audit.claude_code.settings import Setting
from claude_audit.domain.fix import Edit, Fix, MoveLines, RemoveKey, Saving, SetKey
from claude_audit.domain.place import Place
from claude_audit.words import dollars, listed, lower_first, roughly, upper_first

LEAST_SHOWN = 0.005  # dollars


def fix_sentence(fix: Fix, place: Place) -> str:
    """What to do, and what that gives up. It can be done without reading more."""
    steps = lower_first(fix.action) or listed((_edit_words(edit, place) for edit in fix.edits), most=4)
    if fix.needs:
        update = f"update Claude Code to {fix.needs} or later"
        steps = f"{update}, then {steps}" if steps else update
    return upper_first(f"{steps} ({fix.trade_off})" if fix.trade_off else steps)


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
            is_variable = parents == [Setting.ENV]
            return f"remove {name if is_variable else _json(name) + _under(parents[-1:])} from {file}"
        case MoveLines():
            return f"move lines {edit.first_line} to {edit.last_line} of {file} to {place.show(edit.to)}"
    raise ValueError("an edit with no key")


def _under(parents: list[str]) -> str:
    return f" under {'.'.join(map(_json, parents))}" if parents else ""


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
