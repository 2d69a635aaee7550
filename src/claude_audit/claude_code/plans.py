"""What .claude.json says of the account. None of it is a documented interface."""

ACCOUNT = "oauthAccount"
PLAN_NAMES = {
    "claude_pro": "Pro",
    "claude_max": "Max",
    "claude_team": "Team",
    "claude_enterprise": "Enterprise",
}
TIER_NAMES = {"default_claude_max_5x": "Max 5x", "default_claude_max_20x": "Max 20x"}
UTILIZATION = "cachedUsageUtilization"
KEY_RESPONSES = "customApiKeyResponses"  # it keeps the end of each key that the user was asked about

LIMIT_SECONDS = 5 * 3600
