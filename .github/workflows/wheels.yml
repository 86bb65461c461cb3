# Plans, builds level by level on many runners, and publishes. docs/tasks/github-actions.md shows how to call it.
name: Wheels

on:
  workflow_call:
    inputs:
      arguments:
        description: Those of `wheelforge build`. They may instead be in wheelforge.toml.
        type: string
        default: ""
      working-directory:
        description: The project's folder in the repository.
        type: string
        default: "."
      before-build:
        description: Shell commands to run before each build. $ABI is the job's.
        type: string
        default: ""
      require-test:
        description: Whether a wheel that could not be run fails its job and is kept from the index.
        type: boolean
        default: true
      accept-android-licenses:
        description: Whether you accept Google's licences, so that a system image can be downloaded.
        type: boolean
        default: true
      changed:
        description: A commit. Only what changed since then is built, with its dependants.
        type: string
        default: ""
      index:
        description: s3://BUCKET/PREFIX or a server's upload address. What it has is left out.
        type: string
        default: ""
      publish:
        description: Whether the wheels go to that index.
        type: boolean
        default: false
      channel:
        description: The index's channel.
        type: string
        default: ""
      shared-cache:
        description: s3://BUCKET/PREFIX. Without it, builds are passed on as artifacts.
        type: string
        default: ""
      s3-endpoint:
        description: The address of an S3 server other than Amazon's.
        type: string
        default: ""
      s3-region:
        description: The region of the buckets.
        type: string
        default: ""
      runs-on:
        description: The label of an x86_64 Linux runner.
        type: string
        default: ubuntu-24.04
      artifact-prefix:
        description: Starts the names of artifacts. Each call in one run needs its own.
        type: string
        default: wheelforge
    secrets:
      index-username:
        description: On S3, the access key's ID.
      index-password:
        description: A password or token. On S3, the secret key.
      cache-key-id:
        description: The access key's ID for the shared cache.
      cache-secret-key:
        description: The secret key for the shared cache.
      wheelforge-token:
        description: Reads the repository of this workflow, if that is private.

permissions:
  contents: read

jobs:
  plan:
    runs-on: ${{ inputs.runs-on }}
    outputs:
      levels: ${{ steps.plan.outputs.levels }}
      wheel-count: ${{ steps.plan.outputs.wheel-count }}
    steps:
      - &check-out-project
        uses: actions/checkout@v6
        with:
          path: project
          fetch-depth: ${{ inputs.changed == '' && 1 || 0 }}
          submodules: recursive
          persist-credentials: false
      - &check-out-wheelforge
        name: Check out the wheelforge that this workflow belongs to
        uses: actions/checkout@v6
        with:
          # By way of JSON, since actionlint does not know these two properties.
          repository: ${{ fromJSON(toJSON(job)).workflow_repository }}
          ref: ${{ fromJSON(toJSON(job)).workflow_sha }}
          token: ${{ secrets.wheelforge-token || github.token }}
          path: wheelforge
          persist-credentials: false
      - id: plan
        uses: ./wheelforge/ci/action
        with:
          step: plan
          arguments: ${{ inputs.arguments }}
          working-directory: project/${{ inputs.working-directory }}
          changed: ${{ inputs.changed }}
          index: ${{ inputs.index }}
          channel: ${{ inputs.channel }}
          index-username: ${{ secrets.index-username }}
          index-password: ${{ secrets.index-password }}
          shared-cache: ${{ inputs.shared-cache }}
          cache-key-id: ${{ secrets.cache-key-id }}
          cache-secret-key: ${{ secrets.cache-secret-key }}
          s3-endpoint: ${{ inputs.s3-endpoint }}
          s3-region: ${{ inputs.s3-region }}
          artifact-prefix: ${{ inputs.artifact-prefix }}

  level-0:
    name: ${{ matrix.name }}
    needs: plan
    if: fromJSON(needs.plan.outputs.levels)[0]
    runs-on: ${{ inputs.runs-on }}
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.levels)[0] }}
    steps: &build
      - *check-out-project
      - *check-out-wheelforge
      # These jobs run packages' own code, so they are never given the index's credentials.
      - uses: ./wheelforge/ci/action
        with:
          step: build
          job: ${{ toJSON(matrix) }}
          arguments: ${{ inputs.arguments }}
          working-directory: project/${{ inputs.working-directory }}
          before-build: ${{ inputs.before-build }}
          require-test: ${{ inputs.require-test }}
          accept-android-licenses: ${{ inputs.accept-android-licenses }}
          shared-cache: ${{ inputs.shared-cache }}
          cache-key-id: ${{ secrets.cache-key-id }}
          cache-secret-key: ${{ secrets.cache-secret-key }}
          s3-endpoint: ${{ inputs.s3-endpoint }}
          s3-region: ${{ inputs.s3-region }}
          artifact-prefix: ${{ inputs.artifact-prefix }}

  level-1:
    name: ${{ matrix.name }}
    needs: [plan, level-0]
    if: fromJSON(needs.plan.outputs.levels)[1]
    runs-on: ${{ inputs.runs-on }}
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.levels)[1] }}
    steps: *build

  level-2:
    name: ${{ matrix.name }}
    needs: [plan, level-1]
    if: fromJSON(needs.plan.outputs.levels)[2]
    runs-on: ${{ inputs.runs-on }}
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.levels)[2] }}
    steps: *build

  level-3:
    name: ${{ matrix.name }}
    needs: [plan, level-2]
    if: fromJSON(needs.plan.outputs.levels)[3]
    runs-on: ${{ inputs.runs-on }}
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.levels)[3] }}
    steps: *build

  level-4:
    name: ${{ matrix.name }}
    needs: [plan, level-3]
    if: fromJSON(needs.plan.outputs.levels)[4]
    runs-on: ${{ inputs.runs-on }}
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.levels)[4] }}
    steps: *build

  level-5:
    name: ${{ matrix.name }}
    needs: [plan, level-4]
    if: fromJSON(needs.plan.outputs.levels)[5]
    runs-on: ${{ inputs.runs-on }}
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.levels)[5] }}
    steps: *build

  publish:
    needs: [plan, level-0, level-1, level-2, level-3, level-4, level-5]
    # Levels without jobs are skipped, which would otherwise skip this too.
    if: ${{ !cancelled() && !failure() && inputs.publish && needs.plan.outputs.wheel-count != '0' }}
    runs-on: ${{ inputs.runs-on }}
    steps:
      - *check-out-wheelforge
      - uses: ./wheelforge/ci/action
        with:
          step: publish
          require-test: ${{ inputs.require-test }}
          index: ${{ inputs.index }}
          channel: ${{ inputs.channel }}
          index-username: ${{ secrets.index-username }}
          index-password: ${{ secrets.index-password }}
          s3-endpoint: ${{ inputs.s3-endpoint }}
          s3-region: ${{ inputs.s3-region }}
          artifact-prefix: ${{ inputs.artifact-prefix }}
