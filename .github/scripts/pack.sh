#!/usr/bin/env bash
# Turns the addons in packages/ into one npm tarball, and adds the sdist.
set -euo pipefail

mkdir -p bindings-node/native
mv packages/*.node bindings-node/native
npm ci --ignore-scripts
node scripts/build.mjs --no-addon
# npm 10 runs `prepare` in spite of --ignore-scripts, which would replace this platform's addon.
npm pkg delete scripts.prepare
npm pack --pack-destination packages

python -m pip install --quiet 'maturin>=1.9,<2'
python -m maturin sdist --out packages
