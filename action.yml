name: scaleguard
description: Check Kubernetes autoscaling in manifests, Kustomize roots and Helm charts. Builds scaleguard from source.
inputs:
  paths:
    description: Files and folders to lint, one a line
    default: .
  format:
    description: text, json, sarif, github, gitlab, junit or markdown
    default: github
  output:
    description: A file for the report, instead of the log
    default: ""
  args:
    description: Further arguments for `scaleguard lint`, one a line
    default: ""
runs:
  using: composite
  steps:
    - name: Identify the source
      id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        digest=$(find Cargo.toml Cargo.lock src policies -type f | LC_ALL=C sort | git hash-object --stdin-paths | git hash-object --stdin)
        echo "digest=$digest" >> "$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/scaleguard
        key: scaleguard-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}
    - name: Build scaleguard
      if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        rustup toolchain install 1.95 --profile minimal --no-self-update
        cargo +1.95 install --locked --path . --root "$RUNNER_TEMP/scaleguard" --target-dir "$RUNNER_TEMP/scaleguard-build"
    # Saved before linting, so that a run with findings keeps its build too.
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/scaleguard
        key: ${{ steps.cache.outputs.cache-primary-key }}
    - name: Lint
      shell: bash
      env:
        SCALEGUARD: ${{ runner.temp }}/scaleguard/bin/scaleguard
        PATHS: ${{ inputs.paths }}
        FORMAT: ${{ inputs.format }}
        OUTPUT: ${{ inputs.output }}
        ARGS: ${{ inputs.args }}
      run: |
        args=("--format=$FORMAT")
        if [[ -n $OUTPUT ]]; then args+=("--output=$OUTPUT"); fi
        while read -r line; do
          if [[ -n $line ]]; then args+=("$line"); fi
        done <<< "$ARGS"$'\n--\n'"$PATHS"
        "$SCALEGUARD" lint "${args[@]}"
