name: Up

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  actions: read
  contents: read
  id-token: write

jobs:
  up:
    if: github.ref == 'refs/heads/main'
    uses: ./.github/workflows/clusterwright-pulumi.yml
    with:
      task: up
    secrets: inherit

  # GitHub lets one job wait for a stack, and cancels it when another arrives.
  displaced:
    needs: up
    if: always() && needs.up.result == 'cancelled'
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions: {}
    steps:
      - run: |
          echo "::error::An up was cancelled, so a stack may be behind main. Unless a later one passed, run this again."
          exit 1
