name: scaleguard
description: Check Kubernetes autoscaling in manifests, Kustomize roots and Helm charts.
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
  version:
    description: The tag of the release whose binary to use. By default, the tag that the action is used at. With neither, it builds from source
    default: ""
  sha256:
    description: The digest of that release's archive. By default, the one in its SHA256SUMS
    default: ""
runs:
  using: composite
  steps:
    - name: Install a released binary
      id: released
      shell: bash
      env:
        RELEASES: ${{ github.server_url }}/${{ github.action_repository }}/releases/download
        REF: ${{ github.action_ref }}
        VERSION: ${{ inputs.version }}
        SHA256: ${{ inputs.sha256 }}
      run: |
        tag=${VERSION:-$REF} status=3
        if [[ $tag == v[0-9]* ]]; then
          status=0
          "$GITHUB_ACTION_PATH/scripts/install.sh" "$RELEASES" "$tag" "$RUNNER_TEMP/scaleguard/bin" "$SHA256" || status=$?
        fi
        # Whoever names a version or a digest wants that binary and no other.
        if [[ $status == 3 && -z $VERSION$SHA256 ]]; then
          echo "missing=true" >> "$GITHUB_OUTPUT"
        else
          exit "$status"
        fi
    - name: Identify the source
      id: source
      if: steps.released.outputs.missing == 'true'
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        digest=$(find Cargo.toml Cargo.lock src policies -type f | LC_ALL=C sort | git hash-object --stdin-paths | git hash-object --stdin)
        echo "digest=$digest" >> "$GITHUB_OUTPUT"
    - id: cache
      if: steps.released.outputs.missing == 'true'
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/scaleguard
        key: scaleguard-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}
    - name: Build scaleguard
      if: steps.released.outputs.missing == 'true' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        rustup toolchain install 1.95 --profile minimal --no-self-update
        cargo +1.95 install --locked --path . --root "$RUNNER_TEMP/scaleguard" --target-dir "$RUNNER_TEMP/scaleguard-build"
    # Saved before linting, so that a run with findings keeps its build too.
    - if: steps.released.outputs.missing == 'true' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/scaleguard
        key: ${{ steps.cache.outputs.cache-primary-key }}
    - name: Restore the charts
      id: charts
      if: contains(inputs.args, '--fetch-charts')
      uses: actions/cache/restore@v4
      with:
        path: ~/.cache/scaleguard/charts
        key: scaleguard-charts
        restore-keys: scaleguard-charts-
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
        # Code scanning and the like compare whole reports themselves.
        if [[ -n $GITHUB_BASE_REF && $FORMAT =~ ^(github|text|markdown)$ && ! $ARGS =~ --(base($|[^l])|fix|diff|write-baseline) ]]; then
          base=origin/$GITHUB_BASE_REF
          # By default a pull request is checked out as one merge commit, whose first parent is the base.
          if [[ $(git rev-parse HEAD) == "$GITHUB_SHA" ]]; then
            git rev-parse --verify --quiet HEAD^2 > /dev/null || git fetch --quiet --no-tags --depth=2 origin "$GITHUB_SHA" || true
            if git rev-parse --verify --quiet HEAD^2 > /dev/null; then base=HEAD^1; fi
          fi
          if git merge-base "$base" HEAD > /dev/null 2>&1; then
            args+=("--base=$base")
          else
            echo "::notice::The base of this pull request is not in the checkout, so all findings are reported. Check out with fetch-depth: 0."
          fi
        fi
        while read -r line; do
          if [[ -n $line ]]; then args+=("$line"); fi
        done <<< "$ARGS"$'\n--\n'"$PATHS"
        # The steps around this one keep the charts there, whatever the runner has set.
        XDG_CACHE_HOME=~/.cache "$SCALEGUARD" lint "${args[@]}"
    # A cache cannot be changed once it is saved, so each set of charts has its own key.
    - name: Identify the charts
      id: fetched
      if: ${{ !cancelled() && contains(inputs.args, '--fetch-charts') }}
      shell: bash
      run: |
        shopt -s nullglob
        charts=(~/.cache/scaleguard/charts/*.tgz)
        if ((${#charts[@]})); then
          echo "key=scaleguard-charts-$(git hash-object -- "${charts[@]}" | git hash-object --stdin)" >> "$GITHUB_OUTPUT"
        fi
    - if: ${{ !cancelled() && steps.fetched.outputs.key && steps.fetched.outputs.key != steps.charts.outputs.cache-matched-key }}
      uses: actions/cache/save@v4
      with:
        path: ~/.cache/scaleguard/charts
        key: ${{ steps.fetched.outputs.key }}
