name: Test

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  test:
    name: ${{ matrix.engine }} engine
    strategy:
      fail-fast: false
      matrix:
        engine: [pinned, current]
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/setup-go@v6
        with:
          go-version-file: sandbox/clusterwright_sandbox/upstream/pulumi/go.mod
          cache-dependency-path: sandbox/clusterwright_sandbox/upstream/*/go.sum
      - name: Hide the runner's own Pulumi
        run: for found in $(type -ap pulumi); do sudo rm --force "$found"; done
      - if: matrix.engine == 'current'
        uses: pulumi/actions@v7
      - run: make setup
      - if: matrix.engine == 'current'
        name: Install the real AWS plugin, which the sandbox then uses
        run: |
          pulumi plugin install resource aws "$(venv/bin/pip show pulumi-aws | sed -n 's/^Version: //p')"
          venv/bin/clusterwright sandbox run --cloud aws -- true 2>&1 | grep 'the real pulumi-aws'
      - name: Test, as root for the test that boots machines
        run: |
          sudo apt-get install --yes debian-archive-keyring
          sudo --preserve-env env "PATH=$PATH" "PULUMI_HOME=$HOME/.pulumi" .ci/run
