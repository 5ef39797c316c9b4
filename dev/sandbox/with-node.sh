#!/usr/bin/env bash
# Runs a command with a Node that can strip types, and with the checkout's packages installed.
set -euo pipefail

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${TANDEM_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tandem}
version=24.16.0
prefix=$cache/node-$version

# Two commands may set up at once. Where there is no flock (macOS), they must take turns by themselves.
locked() {
  mkdir -p "$cache"
  (
    if command -v flock >/dev/null; then flock 9; fi
    "$@"
  ) 9>"$cache/$1.lock" >&2
}

node_is_new_enough() {
  [[ $(node --version 2>/dev/null) =~ ^v([0-9]+)\.([0-9]+) ]] || return 1
  local release=$((BASH_REMATCH[1] * 1000 + BASH_REMATCH[2]))
  ((release >= 22018 && (release < 23000 || release >= 23006)))
}

install_node() {
  [[ -e $prefix/.complete ]] && return
  if ! command -v micromamba >/dev/null; then
    echo "Tandem needs Node 22.18 or later. Install it (https://nodejs.org), or install micromamba and try again."
    exit 1
  fi
  echo "Your Node is older than 22.18 or missing. Installing Node $version in $prefix"
  rm -rf "$prefix"
  micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "nodejs=$version"
  touch "$prefix/.complete"
}

# npm writes this file last, so an interrupted install has none.
packages_are_stale() { [[ $checkout/package-lock.json -nt $checkout/node_modules/.package-lock.json ]]; }

install_packages() {
  packages_are_stale || return 0
  echo "Installing the npm packages"
  (cd "$checkout" && npm ci --ignore-scripts --no-audit --no-fund)
}

if ! node_is_new_enough; then
  [[ -e $prefix/.complete ]] || locked install_node
  export PATH=$prefix/bin:$PATH
fi
if packages_are_stale; then locked install_packages; fi
exec "$@"
