#!/bin/sh
# Audits the current folder with the copy of claude-audit that this plugin is part of.
set -eu
project=$PWD

# The audited repository must not choose what runs. So leave its folder, where uv and Python would look
# for configuration and modules, and drop the variables that its settings could have given them.
cd "$(dirname "$0")/../.."
for name in $(env | sed -En 's/^((UV|PIP|HATCH|CONDA)_[A-Za-z0-9_]*|PYTHON[A-Za-z0-9_]*|VIRTUAL_ENV)=.*/\1/p'); do
  unset "$name"
done

if ! command -v uvx >/dev/null; then
  echo "/claude-audit needs uv, which is not on PATH. Install uv, and start Claude Code again." >&2
  exit 2
fi
exec uvx --quiet --isolated --from . python -I skills/claude-audit/brief.py "$project"
