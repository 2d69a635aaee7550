"""Runs every collector, each on its own, so that one failure leaves the others standing."""

from collections.abc import Callable
from typing import Any, cast

from msgspec.structs import replace

from claude_audit.audit.options import Options
from claude_audit.audit.registry import crash
from claude_audit.collect.hooks import read_hooks
from claude_audit.collect.listings import Listings
from claude_audit.collect.mcp import read_servers
from claude_audit.collect.memory import read_memory
from claude_audit.collect.plugins import read_plugins
from claude_audit.collect.schedulers import read_jobs
from claude_audit.collect.settings import read_settings
from claude_audit.collect.tree import read_tree
from claude_audit.domain.document import Document
from claude_audit.domain.place import Place
from claude_audit.domain.problem import Input, Problem, UsageError
from claude_audit.domain.settings import Settings
from claude_audit.domain.setup import Facts
from claude_audit.domain.tree import ProjectTree
from claude_audit.system.files import Files
from claude_audit.system.programs import Programs


def collect_facts(files: Files, place: Place, options: Options) -> Facts:
    problems: list[Problem] = []

    def collect[T](read: Callable[[], T], empty: Any, kind: Input) -> T:
        try:
            return read()
        except UsageError:
            raise
        except Exception as error:
            files.problems.append(replace(crash(f"Reading for {kind}", error), unread=True))
            return cast("T", empty)
        finally:
            problems.extend(replace(problem, input=kind) for problem in files.problems)
            files.problems.clear()

    no_settings = Settings((), Document(place.state_file, "", {}), "", options.shell)
    settings = collect(lambda: read_settings(files, place, options.shell), no_settings, "settings")
    plugins = collect(lambda: read_plugins(files, place, settings), [], "plugins")
    tree = collect(lambda: read_tree(files, place.cwd), ProjectTree(), "memory")
    memory, broken_imports = collect(lambda: read_memory(files, place, settings, tree), ([], []), "memory")
    listings = Listings(files, place, settings, plugins)
    agents = collect(listings.agents, [], "agents")
    skills, style = collect(lambda: (listings.skills(), listings.style()), ([], None), "skills")
    servers = collect(lambda: read_servers(files, place, settings, plugins), [], "servers")
    changed = dict(files.changed)  # scripts and schedules have no bearing on what a session loads
    hooks = collect(lambda: list(read_hooks(files, place, settings, plugins)), [], "hooks")
    crontab = None if options.other_home else Programs(options.environment)
    jobs = collect(lambda: list(read_jobs(files, place, settings, crontab, options.now)), [], "jobs")
    return Facts(
        place=place,
        settings=settings,
        memory=tuple(memory),
        broken_imports=tuple(broken_imports),
        tree=tree,
        agents=tuple(agents),
        skills=tuple(skills),
        style=style,
        mcp_servers=tuple(servers),
        hooks=tuple(hooks),
        jobs=tuple(jobs),
        problems=tuple({(problem.cause, problem.origin): problem for problem in reversed(problems)}.values())[
            ::-1
        ],
        changed=changed,
    )
