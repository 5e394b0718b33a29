name: Validate

# This runs the pull request's own code, also a fork's. So it must never be given a secret or an environment.
on: pull_request

permissions:
  contents: read

jobs:
  validate:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: .base
          persist-credentials: false
      - uses: ./.github/actions/clusterwright
      - name: Compare each stack with the base branch
        run: venv/bin/clusterwright ci validate --base .base >>"$GITHUB_STEP_SUMMARY"
