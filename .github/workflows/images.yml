# Builds the worker images, and pushes them to IMAGE_REGISTRY, as in ghcr.io/OWNER.
name: Images

on:
  push:
    branches: [main]
    paths: ["images/**", ".github/workflows/images.yml"]
  workflow_dispatch:

concurrency: images

permissions: {}

defaults:
  run:
    shell: bash

jobs:
  build:
    if: vars.IMAGE_REGISTRY != ''
    # The bases take tens of gigabytes of disk.
    runs-on: ${{ vars.IMAGE_RUNNER || 'ubuntu-latest' }}
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        name: [gaudi, gaudi-direct, xpu, cpu]
    permissions:
      contents: read
      packages: write
    env:
      REGISTRY: ${{ vars.IMAGE_REGISTRY }}
      NAME: ${{ matrix.name }}
    steps:
      - uses: actions/checkout@d23441a48e516b6c34aea4fa41551a30e30af803 # v6.1.0
        with:
          persist-credentials: false
      # The tag starts with Dynamo's version, which Tandem reads. It is new for each run, so no running pod's image moves.
      - name: Build
        run: |
          IFS=- read -r family transfer <<< "$NAME"
          dynamo=$(grep -oP 'ai-dynamo==\K\S+' "images/$family.txt")
          image="${REGISTRY,,}/dynamo-$NAME:$dynamo-$GITHUB_RUN_NUMBER.$GITHUB_RUN_ATTEMPT"
          docker build --pull -f "images/$family.Dockerfile" --build-arg "KV_TRANSFER=${transfer:-host}" -t "$image" images
          echo "IMAGE=$image" >> "$GITHUB_ENV"
      - name: Push
        env:
          USERNAME: ${{ vars.IMAGE_USERNAME || github.actor }}
          # GitHub's own token goes to no other registry.
          PASSWORD: ${{ secrets.IMAGE_PASSWORD || (startsWith(vars.IMAGE_REGISTRY, 'ghcr.io/') && github.token) || '' }}
        run: |
          export DOCKER_CONFIG="$RUNNER_TEMP/docker"
          docker login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin <<< "$PASSWORD"
          docker push "$IMAGE"
          echo "\`image: $IMAGE\`" >> "$GITHUB_STEP_SUMMARY"
