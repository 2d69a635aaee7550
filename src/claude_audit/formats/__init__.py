"""Syntax that is not particular to Claude Code: JSON, YAML, Markdown, globs and calendars."""
