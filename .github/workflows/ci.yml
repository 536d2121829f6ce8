name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, node: 20, python: '3.10', command: npm test }
          # The type check needs the frameworks, and two of them need Python 3.11.
          - { os: ubuntu-24.04, node: 24, python: '3.14', command: bash .ci/run }
          - { os: macos-15, node: 22, python: '3.13', command: npm test }
          - { os: windows-2025, node: 22, python: '3.13', command: npm test }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: ${{ matrix.node }}
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - uses: Swatinem/rust-cache@v2
      - run: ${{ matrix.command }}
