name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

env:
  DENO_VERSION: 2.9.6

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          # Some tests build the last release from the history.
          fetch-depth: 0
      - uses: denoland/setup-deno@v2
        with:
          deno-version: ${{ env.DENO_VERSION }}
      - uses: actions/setup-node@v7
        with:
          node-version: 20
      - name: Install the tools that some tests need
        run: |
          if [ "$RUNNER_OS" = Linux ]; then
            sudo apt-get update
            sudo apt-get install -y zsh fish strace git-lfs bubblewrap
            # Ubuntu keeps user namespaces from bubblewrap unless it is told otherwise.
            sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          else
            brew install fish
          fi
      - name: Make sure of the real @std modules
        run: |
          deno task compile
          dist/holdfast --version --json | grep '"offlineAdapters":false'
      - run: deno fmt --check
      - run: deno lint
      - run: deno task check
      - run: deno task doc
      - name: Run the tests and the crash harness
        run: deno task test
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Gate small projects under real test runners
        env:
          HOLDFAST_NEEDS_TOOLS: 1
        run: |
          python3 -m pip install pytest==8.4.1 uv==0.12.21
          deno task test:projects
      - uses: mamba-org/setup-micromamba@v2
        if: runner.os == 'Linux'
      - name: Land through pull requests on a real Gitea
        if: runner.os == 'Linux'
        run: deno task test:forge
      - name: Try each way in
        run: deno task ways-in

  oldest-git:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    container:
      # Debian 12, which has git 2.39.
      image: node:20-bookworm
      # The tests kill processes, and something has to reap them.
      options: --init
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          fetch-depth: 0
      - uses: denoland/setup-deno@v2
        with:
          deno-version: ${{ env.DENO_VERSION }}
      - name: Install the tools that some tests need
        run: |
          apt-get update
          apt-get install -y zsh fish strace git-lfs
          # The checkout belongs to the runner's user, and the container runs as root.
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: git --version | grep -F 'git version 2.39.'
      - run: deno task test

  newest-git:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          fetch-depth: 0
      - uses: denoland/setup-deno@v2
        with:
          deno-version: ${{ env.DENO_VERSION }}
      - uses: mamba-org/setup-micromamba@v3
        id: conda
        with:
          environment-name: git
          create-args: -c conda-forge git
      - name: Put conda-forge's git first on the PATH, and install the tools that some tests need
        env:
          CONDA_GIT: ${{ steps.conda.outputs.environment-path }}/bin/git
        run: |
          test -x "$CONDA_GIT"
          mkdir "$RUNNER_TEMP/git"
          ln -s "$CONDA_GIT" "$RUNNER_TEMP/git/"
          echo "$RUNNER_TEMP/git" >> "$GITHUB_PATH"
          sudo apt-get update
          sudo apt-get install -y zsh fish strace git-lfs
      - run: git --version
      - run: deno task test

  release:
    if: github.ref_type == 'tag'
    needs: [test, oldest-git, newest-git]
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: write
    env:
      HOLDFAST_RELEASE_URL: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: denoland/setup-deno@v2
        with:
          deno-version: ${{ env.DENO_VERSION }}
      - run: deno task release
      - name: Make sure that the build is the tag's version, with the real @std modules
        run: test "$(deno run -A dist/release/holdfast.js --version)" = "holdfast ${GITHUB_REF_NAME#v}"
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" dist/release/* --verify-tag --generate-notes
