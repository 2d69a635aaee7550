"""The maintainer's replay: what the audit says of Claude Code, checked on the real client."""
