# A tag builds the packages once, tests them on every platform and publishes those same files.
# Started by hand, it does all but publish.
name: Release

on:
  push:
    tags: ['v*']
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  ci:
    uses: ./.github/workflows/ci.yml

  slow-tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 24
      - uses: actions/setup-python@v7
        with:
          python-version: '3.13'
      - run: sudo apt-get update && sudo apt-get install --yes valkey-server valkey-tools
      - run: npm run test:release

  build:
    strategy: &platforms
      fail-fast: false
      matrix:
        # Linux builds in PyPA's images, so that the binaries load on an old libc.
        include:
          - { platform: linux-x64-gnu, os: ubuntu-24.04, image: manylinux_2_28_x86_64 }
          - { platform: linux-arm64-gnu, os: ubuntu-24.04-arm, image: manylinux_2_28_aarch64 }
          - { platform: linux-x64-musl, os: ubuntu-24.04, image: musllinux_1_2_x86_64 }
          - { platform: linux-arm64-musl, os: ubuntu-24.04-arm, image: musllinux_1_2_aarch64 }
          - { platform: darwin-x64, os: macos-15-intel }
          - { platform: darwin-arm64, os: macos-15 }
          - { platform: win32-x64, os: windows-2025 }
          - { platform: win32-arm64, os: windows-11-arm }
    runs-on: ${{ matrix.os }}
    env:
      PLATFORM: ${{ matrix.platform }}
      IMAGE: quay.io/pypa/${{ matrix.image }}
    steps:
      - uses: actions/checkout@v7
      - if: matrix.image
        run: docker run --rm -v "$PWD:/io" -w /io "$IMAGE" bash .github/scripts/build-binaries.sh "$PLATFORM"
      - if: ${{ !matrix.image }}
        uses: actions/setup-python@v7
        with:
          python-version: '3.13'
      - if: ${{ !matrix.image }}
        run: bash .github/scripts/build-binaries.sh "$PLATFORM"
      - uses: actions/upload-artifact@v7
        with:
          name: binaries-${{ matrix.platform }}
          path: packages
          if-no-files-found: error

  pack:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 24
      - uses: actions/setup-python@v7
        with:
          python-version: '3.13'
      - if: github.ref_type == 'tag'
        run: node scripts/check-version.mjs "$GITHUB_REF_NAME"
      - uses: actions/download-artifact@v8
        with:
          pattern: binaries-*
          merge-multiple: true
          path: packages
      - name: Name the repository, as trusted publishing requires
        run: npm pkg set repository.type=git "repository.url=git+$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
      - run: bash .github/scripts/pack.sh
      - uses: actions/upload-artifact@v7
        with:
          name: packages
          path: packages
          if-no-files-found: error

  test:
    needs: pack
    strategy: *platforms
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 20
      - uses: actions/setup-python@v7
        with:
          python-version: '3.13'
      - &download-packages
        uses: actions/download-artifact@v8
        with:
          name: packages
          path: packages
      - if: ${{ !endsWith(matrix.platform, 'musl') }}
        run: bash .github/scripts/test-packages.sh
      - if: endsWith(matrix.platform, 'musl')
        run: >-
          docker run --rm -v "$PWD:/io" -w /io node:20-alpine sh -c
          'apk add bash python3 && python3 -m venv /venv && . /venv/bin/activate &&
          bash .github/scripts/test-packages.sh'

  # The registries cannot publish together. So they go in turn, each skips what it already has, and
  # `published` says how it ended. npm is first, since it refuses a package that it has never seen.
  publish-npm:
    if: github.event_name == 'push'
    needs: [ci, slow-tests, test]
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write
    steps:
      # Trusted publishing needs npm 11.5.1 or later, which the current Node 24 brings.
      - uses: actions/setup-node@v7
        with:
          node-version: 24
      - *download-packages
      - run: |
          if [[ $(npm view "turnguard@${GITHUB_REF_NAME#v}" version 2>/dev/null) ]]; then
            echo "::notice::npm already has $GITHUB_REF_NAME."
          else
            # Trusted publishing adds provenance by itself. Asking for it fails in a private repository.
            npm publish ./packages/*.tgz --access public
          fi

  publish-pypi:
    needs: publish-npm
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write
    steps:
      - *download-packages
      - run: rm packages/*.tgz
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: packages
          skip-existing: true

  published:
    if: always() && needs.publish-npm.result != 'skipped'
    needs: [publish-npm, publish-pypi]
    runs-on: ubuntu-24.04
    env:
      NPM: ${{ needs.publish-npm.result }}
      PYPI: ${{ needs.publish-pypi.result }}
    steps:
      - run: |
          if [[ $PYPI == success ]]; then
            echo "$GITHUB_REF_NAME is on npm and on PyPI." >>"$GITHUB_STEP_SUMMARY"
            exit
          elif [[ $NPM == success ]]; then
            state="$GITHUB_REF_NAME IS ON NPM, BUT PYPI LACKS SOME OR ALL OF IT."
          else
            state="$GITHUB_REF_NAME did not finish publishing to npm, so PyPI was not tried. A package's first version goes to npm by hand: see docs/development.md."
          fi
          echo "::error::$state Mend the cause and re-run the failed jobs."
          echo "$state Mend the cause and re-run the failed jobs." >>"$GITHUB_STEP_SUMMARY"
          exit 1
