name: claude-audit
description: Gate a change on the tokens that it adds to every Claude Code request.
branding: {icon: activity, color: orange}

inputs:
  base:
    description: The revision to compare with. Only new or worse findings then fail. Empty, all count.
    default: ${{ github.event.pull_request.base.sha }}
  fail-on:
    description: red, amber or never.
    default: red
  directory:
    description: The folder in which sessions start.
    default: .

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false
    - name: Install claude-audit
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        # -I keeps the audited checkout off the import path.
        "$PYTHON" -I -m venv "$RUNNER_TEMP/claude-audit"
        bin="$RUNNER_TEMP/claude-audit/bin"
        [ -d "$bin" ] || bin="$RUNNER_TEMP/claude-audit/Scripts"
        "$bin/python" -I -m pip install --quiet "$GITHUB_ACTION_PATH"
        echo "$bin/claude-audit" > "$RUNNER_TEMP/claude-audit/program"
    - name: Audit
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        FAIL_ON: ${{ inputs.fail-on }}
        DIRECTORY: ${{ inputs.directory }}
      run: |
        audit=("$(cat "$RUNNER_TEMP/claude-audit/program")" -C "$DIRECTORY" --scope project)
        if [ -n "$BASE" ]; then
          # The default checkout is shallow. If the fetch fails, the audit says what is missing.
          if ! git -C "$DIRECTORY" cat-file -e "$BASE^{tree}" 2>/dev/null &&
            git -C "$DIRECTORY" fetch --quiet --no-tags --depth=1 origin -- "${BASE#origin/}"; then
            BASE=$(git -C "$DIRECTORY" rev-parse FETCH_HEAD)
          fi
          audit+=(--base "$BASE")
        fi
        "${audit[@]}" --format markdown --fail-on never >> "$GITHUB_STEP_SUMMARY"
        "${audit[@]}" --format github --fail-on "$FAIL_ON"
