"""The built-in rules. pyproject.toml registers them as any package would.

Every function with `@rule` in a module of this package is found, so a new one needs no list.
"""

from importlib import import_module
from pkgutil import iter_modules

from claude_audit.checker import Checker


def _built_in() -> list[Checker]:
    modules = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]
    members = [member for module in modules for member in vars(module).values()]
    return [member for member in members if isinstance(member, Checker)]


CHECKERS = _built_in()
