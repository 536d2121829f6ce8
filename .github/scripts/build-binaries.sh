#!/usr/bin/env bash
# Builds this machine's wheel and addon into packages/. The argument is the addon's platform name.
set -euo pipefail
platform=$1

# The manylinux and musllinux images have no Rust, and no Python on PATH.
if ! command -v cargo >/dev/null; then
  curl --proto '=https' --fail --silent --show-error https://sh.rustup.rs | sh -s -- -y --profile minimal
  export PATH="$HOME/.cargo/bin:/opt/python/cp310-cp310/bin:$PATH"
fi

case $platform in
  linux-*-gnu) library=libturnguard_node.so ;;
  # A static musl cannot be linked into a shared library.
  linux-*-musl) library=libturnguard_node.so && export RUSTFLAGS='-C target-feature=-crt-static' ;;
  darwin-*) library=libturnguard_node.dylib ;;
  # Node does not bring the Visual C++ runtime.
  win32-*) library=turnguard_node.dll && export RUSTFLAGS='-C target-feature=+crt-static' ;;
  *) echo "Unknown platform: $platform" >&2 && exit 2 ;;
esac

python -m pip install --quiet 'maturin>=1.9,<2'
python -m maturin build --release --locked --out packages
cargo build --release --locked --package turnguard-node
cp "target/release/$library" "packages/turnguard.$platform.node"
