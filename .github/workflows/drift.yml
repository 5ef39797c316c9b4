# Fails for each environment that does not run as the main branch declares it. It changes nothing: Deploy repairs.
name: Drift

on:
  schedule:
    - cron: "29 4 * * *"
  workflow_dispatch:

permissions: {}

env:
  PULUMI_BACKEND_URL: ${{ vars.PULUMI_BACKEND_URL }}

defaults:
  run:
    shell: bash

jobs:
  find:
    if: vars.PULUMI_BACKEND_URL != ''
    runs-on: ubuntu-latest
    permissions:
      contents: read
    outputs:
      environments: ${{ steps.list.outputs.environments }}
    steps:
      - uses: actions/checkout@d23441a48e516b6c34aea4fa41551a30e30af803 # v6.1.0
        with:
          persist-credentials: false
      - uses: ./.github/actions/install
      - id: list
        run: |
          found=$(tandem environments --json)
          echo "environments=$found" >> "$GITHUB_OUTPUT"

  check:
    needs: find
    if: fromJSON(needs.find.outputs.environments).all[0]
    strategy:
      fail-fast: false
      matrix:
        stack: ${{ fromJSON(needs.find.outputs.environments).all }}
    runs-on: ${{ vars.RUNNER || 'ubuntu-latest' }}
    environment: preview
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
          kubeconfig: ${{ secrets.KUBECONFIG }}
      # Not --expect-no-changes: a provider differs wherever this job's credentials, or their path, are not the last up's.
      - name: List what an up would change
        run: |
          pulumi preview --stack "$STACK" --json --non-interactive --skip-plugin-pre-install | node --eval '
            const { steps = [], diagnostics = [] } = JSON.parse(fs.readFileSync(0, "utf8"));
            for (const { message } of diagnostics) console.log(message);
            const changes = steps.filter(({ op, urn }) => !/^(same|read)$/.test(op) && !urn.includes("pulumi:providers:"));
            for (const { op, urn } of changes) console.log(op, urn);
            process.exitCode = changes.length > 0 ? 1 : 0;'
        env:
          STACK: ${{ matrix.stack }}
          PULUMI_SKIP_CHECKPOINTS: "true"
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
