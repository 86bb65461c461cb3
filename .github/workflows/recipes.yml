# Builds and tests every bundled recipe, which takes hours. The records it writes are an artifact.
name: Recipes

on:
  workflow_dispatch:
  schedule:
    - cron: "17 2 * * 0"

permissions:
  contents: read

jobs:
  build:
    name: ${{ matrix.abi }}
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        abi: [linux-aarch64, linux-armv7l, arm64-v8a, x86_64, armeabi-v7a]
    env:
      ABI: ${{ matrix.abi }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false

      - uses: ./ci/action
        with:
          step: install

      - id: recipes
        name: Choose the recipes that support this ABI
        run: |
          names=()
          for recipe in recipes/*/recipe.toml; do
            name=$(basename "$(dirname "$recipe")")
            status=0
            wheelforge plan "$name" --abi "$ABI" --catalog recipes --check || status=$?
            # 1 says that it is unsupported or known to fail. Anything else is a fault.
            if [ $status = 0 ]; then names+=("$name"); else [ $status = 1 ]; fi
          done
          echo "names=${names[*]}" >>"$GITHUB_OUTPUT"

      - name: Get qemu for the other CPUs
        if: matrix.abi != 'linux-aarch64'
        run: |
          sudo apt-get update
          sudo apt-get install --yes qemu-user

      - uses: ./ci/action
        with:
          arguments: ${{ steps.recipes.outputs.names }} --abi ${{ matrix.abi }} --catalog recipes --keep-going
          require-test: "true"
          accept-android-licenses: "true"

      - name: Keep the verified records
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: verified-${{ matrix.abi }}
          path: recipes/*/verified.toml
          if-no-files-found: ignore
