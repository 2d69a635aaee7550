"""Reads .claude-audit.toml. Anything that it does not know is an error."""

import re
from collections.abc import Collection, Mapping
from typing import Annotated, Any

from pydantic import Field, StringConstraints, ValidationError

from claude_audit.claude_code.models import Price
from claude_audit.domain.config import Config, Ignore
from claude_audit.domain.finding import Frozen, Rule
from claude_audit.domain.origin import Origin
from claude_audit.domain.place import Place
from claude_audit.domain.problem import UsageError
from claude_audit.formats.loose import typed
from claude_audit.formats.syntax import UTF16
from claude_audit.system.files import Files

CONFIG_NAME = ".claude-audit.toml"

_Amount = Annotated[float, Field(ge=0, le=1e12, strict=True)]


class _Ignore(Frozen):
    rule: str
    subject: str = "*"
    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class _Price(Frozen):
    input: _Amount
    output: _Amount
    read: _Amount
    write_5m: _Amount | None = None
    write_1h: _Amount | None = None


class _File(Frozen):
    rules: dict[str, dict[str, _Amount]] = Field(default_factory=dict)
    prices: dict[str, _Price] = Field(default_factory=dict)
    ignore: list[_Ignore] = Field(default_factory=list)


def require_known(name: str, known: Collection[str], what: str) -> None:
    if name not in known:
        from difflib import get_close_matches

        nearest = get_close_matches(name, known, n=1, cutoff=0)
        raise UsageError(f"unknown {what} {name!r}." + (f" Did you mean {nearest[0]!r}?" if nearest else ""))


def read_config(files: Files, place: Place, rules: Mapping[str, Rule]) -> Config:
    for path in (place.cwd / CONFIG_NAME, place.repository / CONFIG_NAME):
        try:
            if (data := files.read(path)) is not None:
                return _parse(data.decode("utf-8-sig", "replace"), Origin(path), rules)
        except (UsageError, OSError) as error:
            raise UsageError(f"{place.show(path)}: {getattr(error, 'strerror', None) or error}") from None
    return Config()


def _parse(text: str, origin: Origin, rules: Mapping[str, Rule]) -> Config:
    import tomllib

    try:
        data = tomllib.loads(text)
        _check_names(data, rules)
        file = _File.model_validate(data)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        raise UsageError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}.") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"it has {UTF16}." if "\0" in text else f"invalid TOML: {error}.") from None
    lines = [n for n, line in enumerate(text.split("\n"), 1) if re.match(r"\s*\[\[\s*ignore\s*]]", line)]
    ignores = (
        Ignore(
            entry.rule, entry.subject, entry.reason, Origin(origin.path, lines[n] if n < len(lines) else None)
        )
        for n, entry in enumerate(file.ignore)
    )
    prices = {model: Price(**price.model_dump()) for model, price in file.prices.items()}
    return Config(file.rules, prices, tuple(ignores))


def _check_names(data: dict[str, Any], rules: Mapping[str, Rule]) -> None:
    tables: list[tuple[Any, Collection[str], str]] = [(data, _File.model_fields, "key")]
    tables.append((data.get("rules"), rules, "rule"))
    for rule, table in typed(dict, data, "rules").items():
        tables.append((table, rules[rule].thresholds if rule in rules else (), f"threshold of {rule}:"))
    tables += [(table, _Price.model_fields, "price key") for table in typed(dict, data, "prices").values()]
    tables += [(table, _Ignore.model_fields, "ignore key") for table in typed(list, data, "ignore")]
    for table, known, what in tables:
        for name in typed(dict, table):
            require_known(name, known, what)
    for entry in typed(list, data, "ignore"):
        if rule := typed(str, entry, "rule"):
            require_known(rule, rules, "rule")
