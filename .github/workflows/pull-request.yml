# What a pull request does to each environment that it affects, as one comment.
# A fork gets the summary on the run's page, and no credentials.
name: Pull request

on: pull_request

concurrency:
  group: pull-request-${{ github.event.number }}
  cancel-in-progress: true

permissions: {}

env:
  PULUMI_BACKEND_URL: ${{ vars.PULUMI_BACKEND_URL }}

defaults:
  run:
    shell: bash

jobs:
  summary:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
      # This is the merge commit, whose first parent is the base branch.
      - uses: actions/checkout@d23441a48e516b6c34aea4fa41551a30e30af803 # v6.1.0
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: ./.github/actions/install
      - name: Compare each stack with the base branch
        run: |
          git worktree add --quiet --detach "$RUNNER_TEMP/base" HEAD^1
          # A stack may extend a file of the package.
          ln -s "$PWD/node_modules" "$RUNNER_TEMP/base/"
          files=$(tandem environments --since HEAD^1 | cut -f 3)
          status=0
          for file in $files; do
            tandem diff "$RUNNER_TEMP/base/$file" "$file" || status=1
            echo
          done > "$RUNNER_TEMP/summary.md"
          if [[ ! $files ]]; then echo "This changes no environment." > "$RUNNER_TEMP/summary.md"; fi
          cat "$RUNNER_TEMP/summary.md" >> "$GITHUB_STEP_SUMMARY"
          exit "$status"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        with:
          name: summary
          path: ${{ runner.temp }}/summary.md
          overwrite: true

  preview:
    if: >-
      vars.PULUMI_BACKEND_URL != ''
      && github.event.pull_request.head.repo.full_name == github.repository
      && github.actor != 'dependabot[bot]'
    runs-on: ${{ vars.RUNNER || 'ubuntu-latest' }}
    environment: preview
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@d23441a48e516b6c34aea4fa41551a30e30af803 # v6.1.0
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: ./.github/actions/setup
        with:
          role: ${{ vars.AWS_ROLE }}
          region: ${{ vars.AWS_REGION }}
          kubeconfig: ${{ secrets.KUBECONFIG }}
      - name: Preview each stack
        env:
          # A preview saves no state, but on a DIY backend would still serialise all of it after every step.
          PULUMI_SKIP_CHECKPOINTS: "true"
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
        run: |
          stacks=$(tandem environments --since HEAD^1 | awk '$2 != "removed" { print $1 }')
          touch "$RUNNER_TEMP/preview.md"
          status=0
          for stack in $stacks; do
            log=$RUNNER_TEMP/$stack.log
            result=passed
            pulumi preview --stack "$stack" --non-interactive --color never --suppress-outputs \
              --skip-plugin-pre-install 2>&1 | tee "$log" ||
              { result=failed status=1; }
            {
              printf '<details><summary>pulumi preview of %s %s</summary>\n\n' "$stack" "$result"
              # Indented text is code, and unlike a fence nothing in it can end that.
              tail -c 15000 "$log" | tr -d '\r' | sed 's/^/    /'
              printf '\n\n</details>\n\n'
            } >> "$RUNNER_TEMP/preview.md"
          done
          exit "$status"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        with:
          name: preview
          path: ${{ runner.temp }}/preview.md
          overwrite: true

  # The only job that may write, so it runs none of the pull request's code.
  comment:
    needs: [summary, preview]
    if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with:
          path: ${{ runner.temp }}/parts
          merge-multiple: true
      - name: Write the comment, or bring it up to date
        env:
          GH_TOKEN: ${{ github.token }}
          ISSUES: repos/${{ github.repository }}/issues
          NUMBER: ${{ github.event.number }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
        run: |
          cd "$RUNNER_TEMP"
          {
            printf '<!-- tandem -->\nAs of %s.\n\n' "$COMMIT"
            cat parts/summary.md || echo "There is no summary: see the run."
            if [[ -f parts/preview.md ]]; then cat parts/preview.md; fi
          } > comment.md
          # A comment holds 65,536 characters.
          if (($(wc -c < comment.md) > 65000)); then
            truncate --size 65000 comment.md
            printf '\n\nCut short: the run has the rest.\n' >> comment.md
          fi
          ours='.[] | select(.user.login == "github-actions[bot]" and (.body | startswith("<!-- tandem -->"))) | .id'
          id=$(gh api --paginate "$ISSUES/$NUMBER/comments" --jq "$ours" | sed -n 1p)
          if [[ $id ]]; then
            gh api --silent --method PATCH "$ISSUES/comments/$id" --field body=@comment.md
          else
            gh api --silent --method POST "$ISSUES/$NUMBER/comments" --field body=@comment.md
          fi
