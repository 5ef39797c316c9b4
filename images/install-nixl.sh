#!/usr/bin/env bash
# Builds UCX into /opt/ucx, and installs a NIXL that uses it. NIXL's published wheels have no transport for Intel's cards.
# Usage: install-nixl.sh NIXL_VERSION UCX_REVISION [UCX's configure flags]
set -euo pipefail
nixl=$1 ucx=$2
shift 2
prefix=${UCX_PREFIX:-/opt/ucx}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

check_out() {
  git init --quiet "$work/$1"
  cd "$work/$1"
  git fetch --quiet --depth 1 "https://github.com/$1" "$2"
  git checkout --quiet FETCH_HEAD
}

check_out openucx/ucx "$ucx"
./autogen.sh
./contrib/configure-release-mt --prefix="$prefix" --disable-static --disable-doxygen-doc --enable-devel-headers \
  --without-go --without-java --with-verbs "$@"
make -j"$(nproc)" install-strip

# An isolated build would download PyTorch for CUDA, and not use it.
check_out ai-dynamo/nixl "v$nixl"
python3 -m pip install --no-cache-dir cmake meson-python ninja patchelf pybind11 pyyaml
python3 -m pip wheel . --no-deps --no-build-isolation --wheel-dir="$work/wheels" \
  -Csetup-args="-Ducx_path=$prefix" -Csetup-args=-Denable_plugins=UCX \
  -Csetup-args=-Dbuild_tests=false -Csetup-args=-Dbuild_examples=false

# A build without CUDA is named nixl-cu12 too, and the package nixl only finds it. Theirs would bring CUDA's PyTorch.
python3 -m pip install --no-cache-dir --no-deps --force-reinstall "$work"/wheels/nixl_cu12-*.whl "nixl==$nixl"
