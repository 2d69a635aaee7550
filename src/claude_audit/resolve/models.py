"""The model and effort of the conversation and of each subagent."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from claude_audit.claude_code.models import Catalog, Provider, canonical, family
from claude_audit.claude_code.versions import CHECKED_VERSION
from claude_audit.domain.client import Client
from claude_audit.domain.listings import Agent, Skill
from claude_audit.domain.logs import Session
from claude_audit.domain.origin import Sourced
from claude_audit.domain.settings import Settings
from claude_audit.domain.setup import Switch
from claude_audit.formats.loose import dig
from claude_audit.words import listed

EFFORTS = ("low", "medium", "high", "xhigh", "max")
PROVIDERS: dict[str, Provider] = {
    "CLAUDE_CODE_USE_BEDROCK": "bedrock",
    "CLAUDE_CODE_USE_MANTLE": "bedrock",
    "CLAUDE_CODE_USE_VERTEX": "vertex",
    "CLAUDE_CODE_USE_FOUNDRY": "foundry",
    "CLAUDE_CODE_USE_ANTHROPIC_AWS": "aws",
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD": "aws",
}
# Aliases that stand for another: outside plan mode, and in it.
MODES = {"opusplan": ("sonnet", "opus"), "haiku": ("haiku", "sonnet"), "best": ("opus", "opus")}
SMALL_WINDOW, LARGE_WINDOW = 200_000, 1_000_000


class Models:
    def __init__(self, settings: Settings, catalog: Catalog, client: Client, newest: Session | None) -> None:
        self.settings = settings
        self.catalog = catalog
        self.client = client
        self.newest = newest
        chosen = (
            Sourced(name, on) for variable, name in PROVIDERS.items() if (on := settings.switch(variable))
        )
        self.provider: Sourced[Provider] = next(chosen, Sourced("anthropic"))
        # Aliases move between versions, so on any but the checked one the log knows better.
        last = newest.conversation[-1] if newest else None
        on_other_version = last and last.version == client.version != CHECKED_VERSION
        self._logged = last.model if last and on_other_version else None

    def id_of(self, name: str, *, planning: bool = False) -> str:
        """The id that is sent for an alias or a model name."""
        alias = _bare(name).lower()
        planning = planning and _bare(name) == alias  # plan mode knows only the lower-case spelling
        alias = MODES[alias][planning] if alias in MODES else alias
        if self.provider.value == "anthropic":
            alias = self.catalog.retired.get(alias, alias)
        targets = self.catalog.aliases[self.provider.value]
        if alias == "default" or alias not in targets:
            model = _bare(name)
        elif pinned := self.settings.variable(f"ANTHROPIC_DEFAULT_{alias.upper()}_MODEL"):
            model = _bare(pinned.value)
        else:
            model = self._logged if self._logged and family(self._logged) == alias else targets[alias]
        return str(self.settings.value("modelOverrides", model) or model)

    def _allowed(self, name: str | None) -> bool:
        """Claude Code passes over a choice that `availableModels` does not list."""
        if not name or name == "inherit" or not self.settings.get("availableModels"):
            return bool(name)
        model, entries = self.id_of(name), [entry.lower() for entry in self.settings.names("availableModels")]
        return (
            name.lower() in entries or family(model) in entries or canonical(model).startswith(tuple(entries))
        )

    def choice(self, lead: Agent | None) -> Sourced[str]:
        """The main model as the user wrote it."""
        if lead and lead.declared_model not in (None, "inherit"):
            return Sourced(str(lead.declared_model), replace(lead.origin, keys=("model",), kind="setting"))
        fallback = self.settings.variable("ANTHROPIC_DEFAULT_MODEL")
        # It takes no alias that changes in plan mode.
        if fallback and (
            fallback.value in ("haiku", "opusplan") or not self.client.has("default-model-variable")
        ):
            fallback = None
        for found in (self.settings.variable("ANTHROPIC_MODEL"), self.settings.get("model"), fallback):
            if found and found.value.strip() and self._allowed(found.value):
                return found
        alias = self.catalog.aliases[self.provider.value]["default"]
        if pinned := self.settings.variable(f"ANTHROPIC_DEFAULT_{alias.upper()}_MODEL"):
            return Sourced(alias, pinned.origin)
        if self._logged and self.newest and family(self._logged) in ("opus", "sonnet", "fable"):
            return Sourced(self._logged, self.newest.origin)  # any other was chosen for that session alone
        return Sourced(alias)

    def main(self, choice: Sourced[str]) -> Sourced[str]:
        if choice.origin.path and not choice.origin.is_chosen:
            return choice  # as logged
        planning = self.settings.value("permissions", "defaultMode") == "plan"
        return Sourced(self.id_of(choice.value, planning=planning), choice.origin)

    def window(self, choice: str, model: str) -> int:
        if self.settings.switch("CLAUDE_CODE_DISABLE_1M_CONTEXT"):
            return SMALL_WINDOW
        return LARGE_WINDOW if choice.lower().endswith("[1m]") else self.catalog.model(model).traits.window

    def compact_window(self, model: str) -> Sourced[int] | None:
        if variable := self.settings.number("CLAUDE_CODE_AUTO_COMPACT_WINDOW"):
            return variable
        chosen = self._per_model(model, "autoCompactWindow")
        return next((found for found in chosen if isinstance(found.value, int)), None)

    def effort(self, model: str) -> Sourced[str | None]:
        traits, variable = (
            self.catalog.model(model).traits,
            self.settings.variable("CLAUDE_CODE_EFFORT_LEVEL"),
        )
        if traits.effort is None:
            return Sourced(None)
        caps = [cap for cap in self._per_model(model, "maxEffortLevel") if cap.value in EFFORTS]
        if variable and variable.value.lower() in ("auto", "unset"):
            if not caps:
                return Sourced(None, variable.origin)
            variable = Sourced(traits.effort, variable.origin)
        chosen = [Sourced(variable.value.lower(), variable.origin)] if variable else []
        chosen += [
            found
            for found in self._per_model(
                model, "effortLevel", top_level_for_user=not traits.ignores_user_effort
            )
            if found.value != "max"  # only the variable can ask for it
        ]
        level = next((found for found in chosen if found.value in EFFORTS), Sourced(traits.effort))
        level = min([level, *caps], key=lambda found: EFFORTS.index(found.value))
        return Sourced("high" if level.value in traits.lacks_effort else level.value, level.origin)

    def _per_model(self, model: str, key: str, *, top_level_for_user: bool = True) -> Iterator[Sourced[Any]]:
        """A key's values by precedence. In one file, `modelSettings` beats the top level."""
        for layer in self.settings.layers:
            entries = dig(layer.data, "modelSettings")
            names = [
                n
                for n in (entries if isinstance(entries, dict) else ())
                if canonical(self.id_of(n)) == canonical(model)
            ]
            places: list[tuple[str, ...]] = [
                ("modelSettings", name, key) for name in sorted(names, key=len, reverse=True)
            ]
            places += [(key,)] * (top_level_for_user or layer.scope != "user")
            for keys in places:
                if (value := dig(layer.data, *keys)) is not None:
                    yield Sourced(value, layer.origin(*keys))

    def of_agent(self, agent: Agent, main: str) -> Agent:
        variable = self.settings.variable("CLAUDE_CODE_SUBAGENT_MODEL")
        shared = variable.value if variable and variable.value != "inherit" else None
        forced = self.client.has("subagent-variable-first") or (
            self.client.has("subagent-force") and self.settings.switch("CLAUDE_CODE_SUBAGENT_MODEL_FORCE")
        )
        name = (
            next(filter(self._allowed, (shared if forced else None, agent.declared_model, shared)), None)
            or "inherit"
        )
        if name.lower() == "inherit":
            drops = agent.built_in and agent.name == "Explore" and family(main) == "fable"
            if not (drops and self.provider.value == "anthropic"):
                return replace(agent, model=main, inherits=True)
            name = "opus"
        return replace(agent, model=main if name.lower() == family(main) else self.id_of(name))

    def switches(self, choice: Sourced[str], model: str, skills: Sequence[Skill]) -> Iterator[Switch]:
        alias = _bare(choice.value)
        outside, planning = self.id_of(alias), self.id_of(alias, planning=True)
        if outside != planning:
            yield Switch(
                alias, f"{planning} in plan mode, {outside} outside it", choice.origin, (planning, outside)
            )
        if (fallback := self.settings.get("fallbackModel")) and fallback.value:
            targets = tuple(map(self.id_of, fallback.value))
            yield Switch("fallbackModel", f"{listed(targets)} when overloaded", fallback.origin, targets)
        if (fast := self.settings.get("fastMode")) and fast.value:
            yield Switch("fastMode", "one rebuild each time it is turned on", fast.origin, ())
        for skill in skills:
            if (
                skill.model
                and skill.model.value.lower() != "inherit"
                and (target := self.id_of(skill.model.value)) != model
            ):
                yield Switch(f"/{skill.name}", f"{target} for its turn", skill.model.origin, (target,))


def _bare(name: str) -> str:
    name = name.strip()
    return name[:-4] if name.lower().endswith("[1m]") else name
