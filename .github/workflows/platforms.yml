# NOT RUN: this workflow has never run on GitHub. Only its syntax has been checked, with actionlint.
name: platforms

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    name: ${{ matrix.system }}
    runs-on: ${{ matrix.system }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, windows-latest, macos-latest]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install Mesa and an X server
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y --no-install-recommends libegl1 libgl1 libgl1-mesa-dri xvfb xdotool x11-utils librsvg2-bin redis-server
      - name: Test
        shell: bash
        # With CI=true a test that lacks OpenGL 3.3 fails. Only on Linux is it sure to be there.
        run: CI=${{ runner.os == 'Linux' }} python dev.py platforms host
