name: Preview

# This event runs the default branch's workflow and code, with secrets. Never check out the pull request in it.
on: pull_request_target

permissions:
  actions: read
  contents: read
  id-token: write
  pull-requests: write

jobs:
  preview:
    if: >-
      github.event.pull_request.head.repo.full_name == github.repository &&
      github.event.pull_request.base.ref == github.event.repository.default_branch
    uses: ./.github/workflows/clusterwright-pulumi.yml
    with:
      task: preview
    secrets: inherit
