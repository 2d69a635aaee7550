"""What the JSON of every command has in common."""

import json
from datetime import UTC, datetime
from typing import Any, Final

from claude_audit.domain.bills import Bill
from claude_audit.domain.plan import Plan, Utilization

SCHEMA_VERSION: Final = 1


def dump(data: dict[str, Any]) -> str:
    """In ASCII, so that no control code of a user's text reaches a terminal."""
    return json.dumps({"schema_version": SCHEMA_VERSION, **data}, indent=2, default=str)


def instant(time: float) -> str:
    """In UTC, as ISO 8601 has it."""
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="seconds")


def totals(bill: Bill) -> dict[str, Any]:
    """A bill, with its tokens under the names that the API gives them."""
    return {
        "requests": bill.requests,
        "input_tokens": bill.tokens.input,
        "cache_creation_input_tokens": bill.tokens.cache_write,
        "cache_read_input_tokens": bill.tokens.cache_read,
        "output_tokens": bill.tokens.output,
        "usd": bill.usd,
        "unpriced_requests": bill.unpriced,
    }


def plan_data(plan: Plan) -> dict[str, Any]:
    """How the user pays, with nothing that names the account."""
    return {
        "name": plan.name,
        "on_subscription": plan.on_subscription,
        "api_key_pays": plan.api_key is not None,
        "utilization": _utilization_data(plan.utilization) if plan.utilization else None,
    }


def _utilization_data(used: Utilization) -> dict[str, Any]:
    return {"fetched_at": instant(used.fetched_at), "five_hour": used.five_hour, "seven_day": used.seven_day}
