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
    runs-on: ${{ matrix.os }}
    env:
      PLATFORM: ${{ matrix.platform }}
      IMAGE: quay.io/pypa/${{ matrix.image }}
    steps:
      - uses: actions/checkout@v5
      - if: matrix.image
        run: docker run --rm -v "$PWD:/io" -w /io "$IMAGE" bash .github/scripts/build-binaries.sh "$PLATFORM"
      - if: ${{ !matrix.image }}
        uses: actions/setup-python@v6
        with:
          python-version: '3.13'
      - if: ${{ !matrix.image }}
        run: bash .github/scripts/build-binaries.sh "$PLATFORM"
      - uses: actions/upload-artifact@v4
        with:
          name: binaries-${{ matrix.platform }}
          path: packages
          if-no-files-found: error

  pack:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - uses: actions/setup-python@v6
        with:
          python-version: '3.13'
      - if: github.ref_type == 'tag'
        run: node scripts/check-version.mjs "$GITHUB_REF_NAME"
      - uses: actions/download-artifact@v5
        with:
          pattern: binaries-*
          merge-multiple: true
          path: packages
      - name: Name the repository, as npm's provenance requires
        run: npm pkg set repository.type=git "repository.url=git+$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
      - run: bash .github/scripts/pack.sh
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: packages
          if-no-files-found: error

  test:
    needs: pack
    strategy: *platforms
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - uses: actions/setup-python@v6
        with:
          python-version: '3.13'
      - &download-packages
        uses: actions/download-artifact@v5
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

  publish-npm:
    if: github.event_name == 'push'
    needs: [ci, test]
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - *download-packages
      - run: npm publish ./packages/*.tgz --provenance --access public

  publish-pypi:
    if: github.event_name == 'push'
    needs: [ci, test]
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
