- id: claude-audit
  name: claude-audit
  description: Fail if the repository's Claude Code setup is over its token budget.
  entry: claude-audit --scope project
  language: python
  # Any file can be an import, so no file pattern would be safe.
  always_run: true
  pass_filenames: false
