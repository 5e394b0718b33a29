name: Drift

on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:

permissions:
  actions: read
  contents: read
  id-token: write

jobs:
  drift:
    uses: ./.github/workflows/clusterwright-pulumi.yml
    with:
      task: drift
    secrets: inherit
