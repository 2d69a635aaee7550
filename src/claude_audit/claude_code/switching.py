"""What a log shows of why a conversation changed its model."""

MODEL_COMMAND = "model"  # as in /model
PLAN_MODE_TOOLS = ("EnterPlanMode", "ExitPlanMode")
PLAN_MODE_NOTICES = ("plan_mode", "plan_mode_exit", "plan_mode_reentry")
