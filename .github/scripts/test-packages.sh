#!/usr/bin/env bash
# Tests the tarball and this machine's wheel in packages/, and builds nothing.
set -euo pipefail

npm ci --ignore-scripts
TURNGUARD_PACKAGES=packages node --test tests/install/npm.test.mjs tests/install/pip.test.mjs

tar -xzf packages/*.tgz --strip-components=1 package/bindings-node
node --test tests/node/golden.test.mjs tests/node/released/stored.test.mjs

python -m pip install --quiet pytest
python -m pip install --quiet --no-index --only-binary=:all: --find-links packages turnguard
python -m pytest tests/python/test_golden.py tests/python/test_released.py
