"""The types that Claude Code demands of settings. One wrong type, and it drops the whole file."""

from typing import Annotated, Any, Literal, TypedDict

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config

from claude_audit.formats.loose import Key

_Object = dict[str, Any]
_Positive = Annotated[int, Field(gt=0)]
_Mode = Literal["default", "manual", "acceptEdits", "plan", "auto", "dontAsk", "bypassPermissions"]


class _Permissions(TypedDict, total=False):
    allow: list[Any]
    ask: list[Any]
    deny: list[Any]
    additionalDirectories: list[str]
    defaultMode: _Mode


class _StatusLine(TypedDict):
    type: Literal["command"]
    command: str


@with_config(ConfigDict(strict=True))
class _Settings(TypedDict, total=False):
    advisorModel: str
    agent: str
    alwaysThinkingEnabled: bool
    apiKeyHelper: str
    attribution: _Object | bool
    autoMemoryDirectory: str
    autoMemoryEnabled: bool
    availableModels: list[str]
    claudeMd: str
    claudeMdExcludes: list[str]
    cleanupPeriodDays: _Positive
    disableAllHooks: bool
    disableBundledSkills: bool
    disableClaudeAiConnectors: bool
    disabledMcpjsonServers: list[str]
    enableAllProjectMcpServers: bool
    enabledMcpjsonServers: list[str]
    enabledPlugins: dict[str, bool | list[str]]
    env: _Object
    fallbackModel: list[str]
    fastMode: bool
    includeCoAuthoredBy: bool
    language: str
    model: str
    modelOverrides: dict[str, str]
    outputStyle: str
    permissions: _Permissions
    pluginConfigs: _Object
    respectGitignore: bool
    sandbox: _Object
    skillListingBudgetFraction: Annotated[float, Field(gt=0, le=1)]
    skillListingMaxDescChars: _Positive
    skillOverrides: dict[str, Literal["on", "name-only", "user-invocable-only", "off"]]
    spinnerTipsEnabled: bool
    statusLine: _StatusLine
    switchModelsOnFlag: bool


_SETTINGS = TypeAdapter(_Settings)


def wrong_value(data: _Object) -> tuple[tuple[Key, ...], str] | None:
    """The keys of the first wrong value, and what it should be. The value itself is never quoted."""
    try:
        _SETTINGS.validate_python(data)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        return first["loc"], first["msg"].replace("Input", "it").replace("Field required", "it is missing")
    return None
