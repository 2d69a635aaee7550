"""The types that Claude Code demands of settings. One wrong type, and it drops the whole file."""

from functools import cache
from typing import Annotated, Any, Literal, TypedDict

from pydantic import Field, TypeAdapter, ValidationError

from claude_audit.claude_code.listings import SkillOverride
from claude_audit.claude_code.settings import Setting
from claude_audit.formats.loose import Key

_Object = dict[str, Any]
_Positive = Annotated[int, Field(gt=0)]
_Fraction = Annotated[float, Field(gt=0, le=1)]
_Override: Any = Literal[tuple(override.value for override in SkillOverride)]


class _Permissions(TypedDict, total=False):
    allow: list[Any]
    ask: list[Any]
    deny: list[Any]
    additionalDirectories: list[str]
    defaultMode: Literal["default", "manual", "acceptEdits", "plan", "auto", "dontAsk", "bypassPermissions"]


class _StatusLine(TypedDict):
    type: Literal["command"]
    command: str


TYPES: dict[Setting, Any] = {
    Setting.ADVISOR_MODEL: str,
    Setting.AGENT: str,
    Setting.ALWAYS_THINKING_ENABLED: bool,
    Setting.API_KEY_HELPER: str,
    Setting.ATTRIBUTION: _Object | bool,
    Setting.AUTO_MEMORY_DIRECTORY: str,
    Setting.AUTO_MEMORY_ENABLED: bool,
    Setting.AVAILABLE_MODELS: list[str],
    Setting.CLAUDE_MD: str,
    Setting.CLAUDE_MD_EXCLUDES: list[str],
    Setting.CLEANUP_PERIOD_DAYS: _Positive,
    Setting.DISABLE_ALL_HOOKS: bool,
    Setting.DISABLE_BUNDLED_SKILLS: bool,
    Setting.DISABLE_CLAUDE_AI_CONNECTORS: bool,
    Setting.DISABLED_MCPJSON_SERVERS: list[str],
    Setting.ENABLE_ALL_PROJECT_MCP_SERVERS: bool,
    Setting.ENABLED_MCPJSON_SERVERS: list[str],
    Setting.ENABLED_PLUGINS: dict[str, bool | list[str]],
    Setting.ENV: _Object,
    Setting.FALLBACK_MODEL: list[str],
    Setting.FAST_MODE: bool,
    Setting.INCLUDE_CO_AUTHORED_BY: bool,
    Setting.LANGUAGE: str,
    Setting.MODEL: str,
    Setting.MODEL_OVERRIDES: dict[str, str],
    Setting.OUTPUT_STYLE: str,
    Setting.PERMISSIONS: _Permissions,
    Setting.PLUGIN_CONFIGS: _Object,
    Setting.RESPECT_GITIGNORE: bool,
    Setting.SANDBOX: _Object,
    Setting.SKILL_LISTING_BUDGET_FRACTION: _Fraction,
    Setting.SKILL_LISTING_MAX_DESC_CHARS: _Positive,
    Setting.SKILL_OVERRIDES: dict[str, _Override],
    Setting.SPINNER_TIPS_ENABLED: bool,
    Setting.STATUS_LINE: _StatusLine,
    Setting.SWITCH_MODELS_ON_FLAG: bool,
}


# The keys below a setting that Claude Code defines. Any other is the user's own text.
SUB_KEYS = frozenset({*_Permissions.__annotations__, *_StatusLine.__annotations__})


def wrong_value(data: _Object) -> tuple[tuple[Key, ...], str] | None:
    """The keys of the first wrong value, and what it should be. The value itself is never quoted."""
    present = [setting for setting in TYPES if setting in data]
    for setting in present:
        try:
            _validator(TYPES[setting]).validate_python(data[setting], strict=True)
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            demand = first["msg"].replace("Input", "it").replace("Field required", "it is missing")
            return (setting, *first["loc"]), demand
    return None


@cache
def _validator(kind: Any) -> TypeAdapter[Any]:
    """Built on first use: a file holds few of the types, and building them all would slow every run."""
    return TypeAdapter(kind)
