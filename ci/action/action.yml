name: wheelforge
description: Plan, build or publish wheels for Android and ARM Linux.

inputs:
  step:
    description: plan, build, publish, or install (which only puts wheelforge on PATH).
    default: build
  arguments:
    description: Those of `wheelforge build`, quoted as for a shell. Nothing in them is expanded.
    default: ""
  working-directory:
    description: The project's folder.
    default: "."
  job:
    description: For build, one entry of the plan's matrix, as JSON. Without it, all is built.
    default: ""
  before-build:
    description: Shell commands to run before a build. $ABI is the job's.
    default: ""
  require-test:
    description: For build and publish, whether a wheel that could not be run is a failure.
    default: "false"
  accept-android-licenses:
    description: For build, whether Google's NDK and a system image may be downloaded.
    default: "false"
  changed:
    description: For plan, a commit. Only what changed since then is built, with its dependants.
    default: ""
  index:
    description: For plan, the index whose wheels are left out. For publish, where they go.
    default: ""
  channel:
    description: The index's channel.
    default: ""
  index-username:
    description: On S3, the access key's ID.
    default: ""
  index-password:
    description: A password or token. On S3, the secret key.
    default: ""
  shared-cache:
    description: s3://BUCKET/PREFIX or a folder. Without it, builds are passed on as artifacts.
    default: ""
  cache-key-id:
    description: The access key's ID for the shared cache.
    default: ""
  cache-secret-key:
    description: The secret key for the shared cache.
    default: ""
  s3-endpoint:
    description: The address of an S3 server other than Amazon's.
    default: ""
  s3-region:
    description: The region of the buckets.
    default: ""
  artifact-prefix:
    description: Starts the names of artifacts. Each use in one run needs its own.
    default: wheelforge

outputs:
  levels:
    description: From plan, a JSON list with one matrix for each level.
    value: ${{ steps.work.outputs.levels }}
  wheel-count:
    description: From plan, how many wheels its jobs will deliver.
    value: ${{ steps.work.outputs.wheel-count }}
  wheels:
    description: From build, the folder that holds the wheels.
    value: ${{ steps.prepare.outputs.home }}/wheels

# Inputs reach scripts only as variables, so that no name or argument is ever run as code.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false

    - id: install
      name: Install wheelforge
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        venv="$RUNNER_TEMP/wheelforge/venv"
        if [ ! -x "$venv/bin/wheelforge" ]; then
          "$PYTHON" -m venv "$venv"
          "$venv/bin/pip" install --quiet "$(realpath "$GITHUB_ACTION_PATH/../..")[s3]"
        fi

    - id: prepare
      name: Prepare folders and cache keys
      shell: bash
      env:
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_JOB: ${{ inputs.job }}
        INPUT_SHARED_CACHE: ${{ inputs.shared-cache }}
      run: '"$RUNNER_TEMP/wheelforge/venv/bin/python" "$GITHUB_ACTION_PATH/steps.py" prepare'

    - name: Restore compilers and qemu
      if: inputs.step == 'build'
      uses: actions/cache@v5
      with:
        path: ${{ steps.prepare.outputs.home }}/cache/v1/tools
        key: wheelforge-tools-${{ steps.prepare.outputs.tools-key }}

    - name: Restore the compiler cache
      if: inputs.step == 'build'
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.prepare.outputs.home }}/ccache
        key: wheelforge-ccache-${{ steps.prepare.outputs.name }}/${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: wheelforge-ccache-${{ steps.prepare.outputs.name }}/

    - name: Restore this job's own result from an earlier run
      if: inputs.step == 'build' && steps.prepare.outputs.by-artifact == 'true'
      uses: actions/cache@v5
      with:
        path: ${{ steps.prepare.outputs.home }}/made
        key: wheelforge-made-${{ steps.prepare.outputs.key }}

    - name: Take over the plan
      if: inputs.step == 'build' && inputs.job != ''
      uses: actions/download-artifact@v7
      with:
        pattern: ${{ inputs.artifact-prefix }}-plan
        path: ${{ steps.prepare.outputs.home }}/plan
        merge-multiple: true

    - name: Take over the builds of lower levels
      if: inputs.step == 'build' && steps.prepare.outputs.by-artifact == 'true' && steps.prepare.outputs.level != '0'
      uses: actions/download-artifact@v7
      with:
        pattern: ${{ inputs.artifact-prefix }}-builds-${{ steps.prepare.outputs.abi }}-*
        path: ${{ steps.prepare.outputs.home }}/shared
        merge-multiple: true

    - name: Gather the wheels
      if: inputs.step == 'publish'
      uses: actions/download-artifact@v7
      with:
        pattern: ${{ inputs.artifact-prefix }}-wheels-*
        path: ${{ steps.prepare.outputs.home }}/wheels
        merge-multiple: true

    - name: Run before-build
      if: inputs.step == 'build' && inputs.before-build != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ABI: ${{ steps.prepare.outputs.abi }}
        COMMANDS: ${{ inputs.before-build }}
      run: bash -euo pipefail -c "$COMMANDS"

    - id: work
      name: Run wheelforge
      if: inputs.step != 'install'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_STEP: ${{ inputs.step }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_JOB: ${{ inputs.job }}
        INPUT_REQUIRE_TEST: ${{ inputs.require-test }}
        INPUT_ACCEPT_ANDROID_LICENSES: ${{ inputs.accept-android-licenses }}
        INPUT_CHANGED: ${{ inputs.changed }}
        INPUT_INDEX: ${{ inputs.index }}
        INPUT_CHANNEL: ${{ inputs.channel }}
        INPUT_INDEX_USERNAME: ${{ inputs.index-username }}
        INPUT_INDEX_PASSWORD: ${{ inputs.index-password }}
        INPUT_SHARED_CACHE: ${{ inputs.shared-cache }}
        INPUT_CACHE_KEY_ID: ${{ inputs.cache-key-id }}
        INPUT_CACHE_SECRET_KEY: ${{ inputs.cache-secret-key }}
        INPUT_S3_ENDPOINT: ${{ inputs.s3-endpoint }}
        INPUT_S3_REGION: ${{ inputs.s3-region }}
      run: '"$RUNNER_TEMP/wheelforge/venv/bin/python" "$GITHUB_ACTION_PATH/steps.py" "$INPUT_STEP"'

    - name: Pass the plan on to the jobs
      if: inputs.step == 'plan'
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.artifact-prefix }}-plan
        path: ${{ steps.prepare.outputs.home }}/plan
        overwrite: true

    # After a failure too, so that the next attempt starts from the objects of this one.
    - name: Save the compiler cache
      if: always() && steps.work.outputs.compiled == 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.prepare.outputs.home }}/ccache
        key: wheelforge-ccache-${{ steps.prepare.outputs.name }}/${{ github.run_id }}-${{ github.run_attempt }}

    - name: Pass the builds on to higher levels
      if: inputs.step == 'build' && steps.prepare.outputs.by-artifact == 'true' && steps.prepare.outputs.needed-later == 'true'
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.artifact-prefix }}-builds-${{ steps.prepare.outputs.abi }}-${{ steps.prepare.outputs.name }}
        path: ${{ steps.prepare.outputs.home }}/made
        if-no-files-found: ignore
        compression-level: 0
        retention-days: 7
        overwrite: true

    - name: Keep the wheels
      if: inputs.step == 'build'
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.artifact-prefix }}-wheels-${{ steps.prepare.outputs.name }}
        path: ${{ steps.prepare.outputs.home }}/wheels
        if-no-files-found: ignore
        compression-level: 0
        overwrite: true

    - name: Keep the logs of a failed build
      if: failure() && inputs.step == 'build'
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.artifact-prefix }}-logs-${{ steps.prepare.outputs.name }}
        path: ${{ steps.prepare.outputs.home }}/cache/v1/logs
        if-no-files-found: ignore
        overwrite: true
