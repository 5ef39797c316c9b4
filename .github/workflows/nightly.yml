# The suites that take too long for every change. They need no cloud and no secret.
name: Nightly

on:
  schedule:
    - cron: "43 2 * * *"
  workflow_dispatch:

permissions: {}

defaults:
  run:
    shell: bash

jobs:
  suite:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        script: [test:cluster:nightly, test:eks:more, test:vllm, test:histories, test:images, test:oracle]
    steps:
      - uses: actions/checkout@d23441a48e516b6c34aea4fa41551a30e30af803 # v6.1.0
        with:
          persist-credentials: false
      - uses: actions/setup-node@249970729cb0ef3589644e2896645e5dc5ba9c38 # v6.5.0
        with:
          node-version: 24
      - uses: actions/setup-go@924ae3a1cded613372ab5595356fb5720e22ba16 # v6.5.0
        with:
          go-version: stable
          cache: false
      - uses: mamba-org/setup-micromamba@add3a49764cedee8ee24e82dfde87f5bc2914462 # v2.0.7
      # Gaudi's plugin is on no package registry.
      - if: matrix.script == 'test:oracle' || matrix.script == 'test:images'
        run: git clone https://github.com/vllm-project/vllm-gaudi "$RUNNER_TEMP/vllm-gaudi"
      # The sandbox needs root.
      - run: |
          sudo modprobe br_netfilter
          sudo apt-get update && sudo apt-get install --yes debian-archive-keyring
          sudo --preserve-env=TANDEM_DEBIAN_MIRROR env "PATH=$PATH" TANDEM_ORACLE=whole "TANDEM_VLLM_GAUDI=$RUNNER_TEMP/vllm-gaudi" npm run "$SCRIPT"
        env:
          SCRIPT: ${{ matrix.script }}
          # For HAProxy, which Ubuntu lacks in this version.
          TANDEM_DEBIAN_MIRROR: ${{ vars.DEBIAN_MIRROR }}
