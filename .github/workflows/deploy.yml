# A merge goes to the environments that it affects and to those that are behind, stage by stage: see `tandem environments`.
# A stage starts once the one before it has answered real requests. Production's stage runs only when somebody asks for it.
name: Deploy

on:
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      production:
        description: Deploy production too
        type: boolean
        default: false

permissions: {}

env:
  PULUMI_BACKEND_URL: ${{ vars.PULUMI_BACKEND_URL }}

defaults:
  run:
    shell: bash

jobs:
  find:
    if: vars.PULUMI_BACKEND_URL != '' && github.ref == 'refs/heads/main'
    runs-on: ${{ vars.RUNNER || 'ubuntu-latest' }}
    # It reads the stacks' history.
    environment: preview
    permissions:
      contents: read
      id-token: write
    outputs:
      environments: ${{ steps.list.outputs.environments }}
    steps:
      - uses: actions/checkout@d23441a48e516b6c34aea4fa41551a30e30af803 # v6.1.0
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/setup
        with:
          role: ${{ vars.AWS_ROLE }}
          region: ${{ vars.AWS_REGION }}
      - id: list
        env:
          # A run that somebody starts takes them all, and so repairs drift.
          WHICH: ${{ github.event_name == 'push' && '--behind' || '' }}
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
        run: |
          found=$(tandem environments --json ${WHICH:+"$WHICH"})
          echo "environments=$found" >> "$GITHUB_OUTPUT"

  stage-1:
    needs: find
    if: fromJSON(needs.find.outputs.environments).stages[0][0]
    strategy:
      # An update is never cut short because another failed.
      fail-fast: false
      matrix:
        stack: ${{ fromJSON(needs.find.outputs.environments).stages[0] }}
    runs-on: ${{ vars.RUNNER || 'ubuntu-latest' }}
    environment: ${{ matrix.stack }}
    # One at a time for each stack, so that one that waits for approval holds up no other.
    concurrency: deploy-${{ matrix.stack }}
    permissions:
      contents: read
      id-token: write
    steps: &up
      - uses: actions/checkout@d23441a48e516b6c34aea4fa41551a30e30af803 # v6.1.0
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
        with:
          role: ${{ vars.AWS_ROLE }}
          region: ${{ vars.AWS_REGION }}
          seconds: "21600"
          kubeconfig: ${{ secrets.KUBECONFIG }}
      - run: pulumi up --stack "$STACK" --yes --non-interactive --skip-plugin-pre-install
        env:
          STACK: ${{ matrix.stack }}
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}

  stage-2:
    needs: [find, stage-1]
    # An empty stage is skipped, which must not stop the next.
    if: >-
      !cancelled() && !contains(needs.*.result, 'failure') && !contains(needs.*.result, 'cancelled')
      && needs.find.result == 'success' && fromJSON(needs.find.outputs.environments).stages[1][0]
    strategy:
      fail-fast: false
      matrix:
        stack: ${{ fromJSON(needs.find.outputs.environments).stages[1] }}
    runs-on: ${{ vars.RUNNER || 'ubuntu-latest' }}
    environment: ${{ matrix.stack }}
    concurrency: deploy-${{ matrix.stack }}
    permissions:
      contents: read
      id-token: write
    steps: *up

  stage-3:
    needs: [find, stage-1, stage-2]
    # Most of GitHub's plans give a private repository no required reviewers, so a merge never gets this far.
    if: >-
      !cancelled() && !contains(needs.*.result, 'failure') && !contains(needs.*.result, 'cancelled')
      && needs.find.result == 'success' && fromJSON(needs.find.outputs.environments).stages[2][0]
      && inputs.production
    strategy:
      fail-fast: false
      matrix:
        stack: ${{ fromJSON(needs.find.outputs.environments).stages[2] }}
    runs-on: ${{ vars.RUNNER || 'ubuntu-latest' }}
    environment: ${{ matrix.stack }}
    concurrency: deploy-${{ matrix.stack }}
    permissions:
      contents: read
      id-token: write
    steps: *up
