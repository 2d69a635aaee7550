"""Where Claude Code and its Desktop app keep scheduled tasks."""

DURABLE_TASKS = ".claude/scheduled_tasks.json"
# Tasks without maxAgeMs were made before the lifetime grew to 30 days.
OLD_TASK_LIFETIME_MS = 7 * 86_400 * 1000

# Below the config folder, each Desktop task has a folder with its prompt.
DESKTOP_TASKS = "scheduled-tasks"
DESKTOP_PROMPT = "SKILL.md"
# On macOS the schedules are two folders below this one. Other systems' paths are not known.
DESKTOP_STATE = "Library/Application Support/Claude/claude-code-sessions"
DESKTOP_SCHEDULES = "scheduled-tasks.json"
