name: pt2check
description: Verify PyTorch exported programs (.pt2) without loading them

inputs:
  paths:
    description: Files or folders to check, one a line.
    required: true
  args:
    description: More options for `pt2check verify`, split at white space, such as `--dialect CORE_ATEN --strict`.
    default: ""
  server:
    description: The address of a pt2check server whose policy applies. Without it, the check runs on the runner.
    default: ""
  token:
    description: The bearer token for the server.
    default: ""
  extras:
    description: Extras to install. `--deep` without a server needs `torch`.
    default: ""

outputs:
  verdict:
    description: "`passed`, `failed` or `incomplete`. Empty if the check could not start."
    value: ${{ steps.verify.outputs.verdict }}
  reports:
    description: A folder with report.sarif, report.html, report.json, report.xml (JUnit) and report.md.
    value: ${{ steps.verify.outputs.reports }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        # The job's own Python stays on PATH.
        update-environment: false

    - name: Install pt2check
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        EXTRAS: ${{ inputs.extras }}
      run: |
        # With `update-environment: false`, nothing else tells Python where its library is on a self-hosted runner.
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$PYTHON" -m venv "$RUNNER_TEMP/pt2check"
        "$RUNNER_TEMP/pt2check/bin/pip" install --quiet --constraint "$GITHUB_ACTION_PATH/constraints.txt" \
          "$GITHUB_ACTION_PATH${EXTRAS:+[$EXTRAS]}"

    - name: Verify
      id: verify
      shell: bash
      # Inputs pass through variables, so that none is read as shell code.
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        PATHS: ${{ inputs.paths }}
        ARGS: ${{ inputs.args }}
        SERVER: ${{ inputs.server }}
        PT2CHECK_TOKEN: ${{ inputs.token }}
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        paths=()
        while read -r path; do
          if [[ -n $path ]]; then paths+=("$path"); fi
        done <<< "$PATHS"
        read -r -a args <<< "${ARGS//$'\n'/ }"
        reports=$(mktemp -d "$RUNNER_TEMP/pt2check-reports.XXXXXX")

        status=0
        "$RUNNER_TEMP/pt2check/bin/pt2check" verify "${args[@]}" ${SERVER:+--server "$SERVER"} --format github \
          --report "sarif=$reports/report.sarif" --report "html=$reports/report.html" \
          --report "json=$reports/report.json" --report "junit=$reports/report.xml" \
          --report "markdown=$reports/report.md" -- "${paths[@]}" || status=$?

        if [[ -s $reports/report.md ]]; then
          cat "$reports/report.md" >> "$GITHUB_STEP_SUMMARY"
          verdicts=([0]=passed [1]=failed [3]=incomplete)
          printf 'verdict=%s\nreports=%s\n' "${verdicts[status]}" "$reports" >> "$GITHUB_OUTPUT"
        fi
        exit "$status"
