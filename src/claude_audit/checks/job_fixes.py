"""The fixes for a scheduled job: a longer cache, or fewer fires."""

from msgspec.structs import replace

from claude_audit.checker import Context, Fix, Job, Saving
from claude_audit.checks.edits import ttl_fix
from claude_audit.claude_code.variables import Variable
from claude_audit.domain.origin import SHELL
from claude_audit.spend.fires import Fires
from claude_audit.spend.ttl import saving_on_next_model

HOUR = f"{Variable.PROMPT_CACHE_TTL}=1h"
DEARER_WRITES = "cache writes then cost 60% more"
# The longer cache is the fix only if it saves this share of what the job cost.
LEAST_SAVED = 0.5


def job_fix(ctx: Context, job: Job, fires: Fires, *, hour_cures: bool, costly: bool) -> Fix | None:
    """The one change to make to a job that misses the cache or costs much."""
    if not (job.cadence or job.restarts or fires.number):
        return None  # nothing shows that it runs at all
    fix = _own_switch_fix(ctx, job) or (hour_cures and _hour_fix(ctx, job, fires))
    if not fix:
        saving = Saving(fires.usd, "upper-bound") if fires.usd else None
        fix = Fix(action=_fewer_fires(ctx, job, costly=costly), saving=saving)
    return replace(fix, kind="cause" if costly else "setting")


def _own_switch_fix(ctx: Context, job: Job) -> Fix | None:
    """A variable of the job's own that turns the cache off or cuts it short beats any other."""
    origin = job.ttl_origin
    is_switch = job.ttl == "off" or origin.key == Variable.FORCE_5M_CACHE
    if is_switch and origin.note == SHELL and not job.fires_in_a_session:
        return Fix(action=f"Remove {origin.key} from the job at {ctx.where(job.service or job.origin)}")
    return None


def _hour_fix(ctx: Context, job: Job, fires: Fires) -> Fix | None:
    if job.kind in ("workflow", "desktop"):  # no log shows that their fresh sessions would share a prefix
        return None
    # A variable in a settings file beats the job's own.
    settings_decide = job.ttl_origin.kind == "variable" and job.ttl_origin.path is not None
    if job.fires_in_a_session or settings_decide:
        return _hour_in_settings(ctx, fires)
    if not _is_enough(fires.hour_saves, fires):
        return None
    return Fix(
        action=_hour_for_the_job(ctx, job),
        needs=ctx.setup.client.needs_for(Variable.PROMPT_CACHE_TTL),
        trade_off=DEARER_WRITES,
        saving=Saving(fires.hour_saves, "upper-bound") if fires.usd else None,
    )


def _hour_in_settings(ctx: Context, fires: Fires) -> Fix | None:
    """It changes every conversation, so all of them are replayed."""
    if ctx.setup.cache_ttl.value in ("1h", "off"):
        return None
    fix = replace(ttl_fix(ctx, "1h"), trade_off=DEARER_WRITES)
    if not (ctx.analysis and fires.usd):
        return fix
    conversations = ctx.analysis.of_kind("main")
    saved = saving_on_next_model(conversations, ctx.setup.model.value, ctx.prices, "5m", "1h").usd
    return replace(fix, saving=Saving(saved, "replayed")) if _is_enough(saved, fires) else None


def _is_enough(saved: float, fires: Fires) -> bool:
    return saved >= LEAST_SAVED * fires.usd


def _hour_for_the_job(ctx: Context, job: Job) -> str:
    if job.service:
        return f"Add Environment={HOUR} under [Service] in {ctx.where(job.service)}"
    if job.kind == "launchd":
        return f"Add {HOUR} to EnvironmentVariables in {ctx.where(job.origin)}"
    return f"Export {HOUR} in the cron job at {ctx.where(job.origin)}"


def _fewer_fires(ctx: Context, job: Job, *, costly: bool) -> str:
    where = ctx.where(job.origin)
    if job.kind == "loop":
        return "End each /loop once it has nothing to do, or give it a session of its own with little in it"
    if job.kind == "task":
        return f"Have Claude delete scheduled task {job.name}, or give it a longer interval ({where})"
    if job.kind == "desktop":
        return f"Pause the scheduled task {job.name} in the Desktop app, or run it less often"
    if job.restarts:
        return f"Pause longer between the runs of the job at {where}, or start Claude only when there is work"
    if costly:
        return f"Run the job at {where} less often, or have it start Claude only when there is work"
    if job.kind == "workflow":
        return f"Run {job.name} less often, or ignore it with a reason in .claude-audit.toml"
    return f'Run the job at {where} less often, or ignore "{job.name}" in .claude-audit.toml'
