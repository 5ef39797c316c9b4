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
        script: [test:cluster:more, test:eks:more, test:vllm, test:histories, test:images]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false
      - uses: mamba-org/setup-micromamba@v2
      # The sandbox needs root.
      - run: |
          sudo modprobe br_netfilter
          sudo env "PATH=$PATH" npm run "$SCRIPT"
        env:
          SCRIPT: ${{ matrix.script }}
