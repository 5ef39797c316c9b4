# An open pull request with the label test-stack has a stack of its own, pr-NUMBER.
name: Test stack

on:
  pull_request:
    types: [labeled, unlabeled, synchronize, reopened, closed]

permissions: {}

env:
  PULUMI_BACKEND_URL: ${{ vars.PULUMI_BACKEND_URL }}

defaults:
  run:
    shell: bash

jobs:
  stack:
    if: >-
      vars.PULUMI_BACKEND_URL != ''
      && github.event.pull_request.head.repo.full_name == github.repository
      && (github.event.label.name == 'test-stack'
      || (!github.event.label && contains(github.event.pull_request.labels.*.name, 'test-stack')))
    concurrency: test-stack-${{ github.event.number }}
    runs-on: ${{ vars.RUNNER || 'ubuntu-latest' }}
    environment: test
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
        with:
          role: ${{ vars.AWS_ROLE }}
          region: ${{ vars.AWS_REGION }}
          seconds: "21600"
          kubeconfig: ${{ secrets.KUBECONFIG }}
      - name: Bring the stack up, or destroy it
        env:
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
          STACK: pr-${{ github.event.number }}
          WANTED: ${{ github.event.pull_request.state == 'open' && github.event.action != 'unlabeled' }}
        run: |
          # The copy has the template's key, so it can read the template's secrets.
          cp Pulumi.pr.yaml "Pulumi.$STACK.yaml"
          provider=$(sed -n 's/^secretsprovider: //p' Pulumi.pr.yaml)
          pulumi stack select "$STACK" --create --secrets-provider "${provider:-passphrase}" --non-interactive
          if [[ $WANTED == true ]]; then
            pulumi up --yes --skip-preview --non-interactive --skip-plugin-pre-install
          else
            tandem reap --yes --now "$STACK"
            pulumi stack rm "$STACK" --yes --non-interactive
          fi
