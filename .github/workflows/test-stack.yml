# An open pull request with the label test-stack has a stack of its own, pr-NUMBER, in which its change is rehearsed.
name: Test stack

on:
  pull_request:
    types: [labeled, unlabeled, synchronize, reopened, closed]

permissions: {}

env:
  PULUMI_BACKEND_URL: ${{ vars.PULUMI_TEST_BACKEND_URL }}

defaults:
  run:
    shell: bash

jobs:
  stack:
    if: >-
      vars.PULUMI_TEST_BACKEND_URL != ''
      && github.event.pull_request.head.repo.full_name == github.repository
      && (github.event.label.name == 'test-stack'
      || (!github.event.label && contains(github.event.pull_request.labels.*.name, 'test-stack')))
    concurrency: test-stack-${{ github.event.number }}
    runs-on: ${{ vars.RUNNER || 'ubuntu-latest' }}
    environment: test
    permissions:
      contents: read
      id-token: write
    outputs:
      report: ${{ steps.report.outputs.text }}
    steps:
      # This is the merge commit, whose first parent is the base branch.
      - uses: actions/checkout@d23441a48e516b6c34aea4fa41551a30e30af803 # v6.1.0
        with:
          fetch-depth: 2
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
          if grep --quiet '^encryptionsalt:' Pulumi.pr.yaml; then provider=passphrase; fi
          pulumi stack select "$STACK" --create --secrets-provider "${provider:-default}" --non-interactive
          if [[ $WANTED != true ]]; then
            tandem reap --yes --now "$STACK"
            pulumi stack rm "$STACK" --yes --non-interactive
          elif [[ $(pulumi config get tandem:rehearse 2>/dev/null) == true ]]; then
            git worktree add --quiet --detach "$RUNNER_TEMP/base" HEAD^1
            ln -s "$PWD/node_modules" "$RUNNER_TEMP/base/"
            tandem rehearse --stack "$STACK" --base "$RUNNER_TEMP/base" --since HEAD^1 |
              tee "$RUNNER_TEMP/rehearsal.md" >> "$GITHUB_STEP_SUMMARY"
          else
            pulumi up --yes --skip-preview --non-interactive --skip-plugin-pre-install
          fi
      - id: report
        if: ${{ !cancelled() }}
        run: |
          if [[ -s $RUNNER_TEMP/rehearsal.md ]]; then
            echo "text=$(head -c 60000 "$RUNNER_TEMP/rehearsal.md" | base64 --wrap 0)" >> "$GITHUB_OUTPUT"
          fi

  # The only job that may write, so it runs none of the pull request's code.
  comment:
    needs: stack
    if: ${{ !cancelled() && needs.stack.outputs.report }}
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    steps:
      - name: Write the comment, or bring it up to date
        env:
          GH_TOKEN: ${{ github.token }}
          ISSUES: repos/${{ github.repository }}/issues
          NUMBER: ${{ github.event.number }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
          REPORT: ${{ needs.stack.outputs.report }}
        run: |
          body=$(printf '<!-- rehearsal -->\nAs of %s.\n\n' "$COMMIT" && base64 --decode <<< "$REPORT")
          ours='.[] | select(.user.login == "github-actions[bot]" and (.body | startswith("<!-- rehearsal -->"))) | .id'
          id=$(gh api --paginate "$ISSUES/$NUMBER/comments" --jq "$ours" | sed -n 1p)
          if [[ $id ]]; then
            gh api --silent --method PATCH "$ISSUES/comments/$id" --raw-field "body=$body"
          else
            gh api --silent --method POST "$ISSUES/$NUMBER/comments" --raw-field "body=$body"
          fi
