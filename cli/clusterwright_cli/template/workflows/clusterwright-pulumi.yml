name: Pulumi for each stack

on:
  workflow_call:
    inputs:
      task:
        description: preview, up or drift
        type: string
        required: true

jobs:
  # It has no environment, so it sees only what every branch can see.
  stacks:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      actions: read
      contents: read
    outputs:
      names: ${{ steps.list.outputs.names }}
    steps:
      - uses: actions/checkout@v5
        with:
          # The whole history brings a pull request's commit, without checking out any of its files.
          fetch-depth: ${{ inputs.task == 'preview' && '0' || '1' }}
          persist-credentials: false
      - uses: ./.github/actions/clusterwright
      - id: list
        name: Check the environments, and choose the stacks
        run: venv/bin/clusterwright ci stacks --commit "$COMMIT"
        env:
          COMMIT: ${{ github.event.pull_request.head.sha }}
          GITHUB_TOKEN: ${{ github.token }}
          OUTSIDE_ENVIRONMENTS: >-
            ${{ secrets.PULUMI_ACCESS_TOKEN != '' && 'PULUMI_ACCESS_TOKEN' || '' }}
            ${{ secrets.PULUMI_CONFIG_PASSPHRASE != '' && 'PULUMI_CONFIG_PASSPHRASE' || '' }}
            ${{ secrets.IBMCLOUD_API_KEY != '' && 'IBMCLOUD_API_KEY' || '' }}
            ${{ secrets.OS_PASSWORD != '' && 'OS_PASSWORD' || '' }}
            ${{ vars.PULUMI_BACKEND_URL != '' && 'PULUMI_BACKEND_URL' || '' }}
            ${{ vars.PULUMI_STACK_PREFIX != '' && 'PULUMI_STACK_PREFIX' || '' }}
            ${{ vars.AWS_ROLE_ARN != '' && 'AWS_ROLE_ARN' || '' }}
            ${{ vars.AWS_REGION != '' && 'AWS_REGION' || '' }}
            ${{ vars.AWS_CONFIG != '' && 'AWS_CONFIG' || '' }}
            ${{ vars.OS_ENDPOINT != '' && 'OS_ENDPOINT' || '' }}
            ${{ vars.OS_USERNAME != '' && 'OS_USERNAME' || '' }}

  pulumi:
    name: ${{ inputs.task }} ${{ matrix.stack }}
    needs: stacks
    if: needs.stacks.outputs.names != '[]'
    strategy:
      fail-fast: false
      matrix:
        stack: ${{ fromJSON(needs.stacks.outputs.names) }}
    concurrency:
      group: clusterwright-${{ matrix.stack }}
      cancel-in-progress: false
    environment: ${{ inputs.task == 'up' && 'apply' || inputs.task }}
    runs-on: ${{ vars.CLUSTERWRIGHT_RUNNER || 'ubuntu-latest' }}
    timeout-minutes: 360
    steps:
      - uses: actions/checkout@v5
        with:
          # Both are the default branch. A preview runs the commit that the pull request was compared with, and a
          # late or repeated up must never apply an older one.
          ref: ${{ inputs.task == 'preview' && github.sha || github.ref }}
          fetch-depth: ${{ inputs.task == 'preview' && '0' || '1' }}
          persist-credentials: false
      - uses: ./.github/actions/clusterwright
      - if: inputs.task == 'preview'
        name: Take the spec and its data from the pull request
        run: venv/bin/clusterwright ci take "$STACK" --commit "$COMMIT"
        env:
          STACK: ${{ matrix.stack }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
      - if: vars.PULUMI_BACKEND_URL == ''
        run: |
          echo "::error::Set the variable PULUMI_BACKEND_URL in this job's environment."
          exit 1
      - if: vars.AWS_ROLE_ARN != ''
        uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.AWS_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
          role-duration-seconds: ${{ inputs.task == 'up' && 21600 || 3600 }}
      - if: vars.AWS_CONFIG != ''
        name: Define the profiles that the stacks name
        run: |
          printenv PROFILES > "$RUNNER_TEMP/aws-config"
          echo "AWS_CONFIG_FILE=$RUNNER_TEMP/aws-config" >> "$GITHUB_ENV"
        env:
          PROFILES: ${{ vars.AWS_CONFIG }}
      - if: inputs.task != 'preview'
        uses: pulumi/actions@v7
        with:
          command: ${{ inputs.task == 'up' && 'up' || 'preview' }}
          stack-name: ${{ vars.PULUMI_STACK_PREFIX }}${{ matrix.stack }}
          cloud-url: ${{ vars.PULUMI_BACKEND_URL }}
          comment-on-summary: true
          always-include-summary: true
          refresh: ${{ inputs.task == 'drift' }}
          expect-no-changes: ${{ inputs.task == 'drift' }}
          parallel: 32
        env:
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
          IBMCLOUD_API_KEY: ${{ secrets.IBMCLOUD_API_KEY }}
          OS_ENDPOINT: ${{ vars.OS_ENDPOINT }}
          OS_USERNAME: ${{ vars.OS_USERNAME }}
          OS_PASSWORD: ${{ secrets.OS_PASSWORD }}
      # The action's own comment would fold the summary away, cut it off a long preview, and render the spec's text.
      - if: inputs.task == 'preview'
        name: Install Pulumi
        uses: pulumi/actions@v7
      - if: inputs.task == 'preview'
        name: Preview
        run: |
          set -o pipefail
          pulumi preview --stack "$PREFIX$STACK" --parallel 32 --non-interactive --color never 2>&1 |
            tee "$RUNNER_TEMP/preview.txt"
        env:
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
          IBMCLOUD_API_KEY: ${{ secrets.IBMCLOUD_API_KEY }}
          OS_ENDPOINT: ${{ vars.OS_ENDPOINT }}
          OS_USERNAME: ${{ vars.OS_USERNAME }}
          OS_PASSWORD: ${{ secrets.OS_PASSWORD }}
          PULUMI_BACKEND_URL: ${{ vars.PULUMI_BACKEND_URL }}
          PREFIX: ${{ vars.PULUMI_STACK_PREFIX }}
          STACK: ${{ matrix.stack }}
      - if: inputs.task == 'preview'
        name: Comment on the pull request
        run: |
          venv/bin/clusterwright ci comment "$STACK" --pull-request "$NUMBER" --commit "$COMMIT" \
            <"$RUNNER_TEMP/preview.txt"
        env:
          STACK: ${{ matrix.stack }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
          NUMBER: ${{ github.event.pull_request.number }}
          GITHUB_TOKEN: ${{ github.token }}
