#!/usr/bin/env bash
# Lint, types and every test that needs no cluster. The static checks run beside the tests.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH="$PWD/node_modules/.bin:$PATH"
cache=node_modules/.cache

(
  tsc
  eslint --cache --cache-location "$cache/eslint" .
  # ESLint's rules for import circles pass over imports of types.
  oxlint --config dev/oxlint.json --quiet .
  prettier --check --cache --log-level warn .
) &
static=$!
status=0
node --test --test-reporter=spec 'test/unit/*.test.ts' || status=$?
wait "$static" || status=$?
exit "$status"
