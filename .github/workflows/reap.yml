# Destroys the stacks whose ttl has run out.
name: Reap

on:
  schedule:
    - cron: "17 * * * *"
  workflow_dispatch:

concurrency: reap

permissions: {}

env:
  PULUMI_BACKEND_URL: ${{ vars.PULUMI_TEST_BACKEND_URL }}

defaults:
  run:
    shell: bash

jobs:
  reap:
    if: vars.PULUMI_TEST_BACKEND_URL != ''
    runs-on: ${{ vars.RUNNER || 'ubuntu-latest' }}
    # Not `test`, whose reviewer, if it has one, would have to approve every run.
    environment: reap
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@d23441a48e516b6c34aea4fa41551a30e30af803 # v6.1.0
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
        with:
          role: ${{ vars.AWS_ROLE }}
          region: ${{ vars.AWS_REGION }}
          seconds: "21600"
          kubeconfig: ${{ secrets.KUBECONFIG }}
      - run: tandem reap --yes
        env:
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
