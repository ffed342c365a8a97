name: checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  nox:
    name: ${{ matrix.session }} on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        session: [oldest, newest]
        include:
          - {os: ubuntu-latest, session: lint types docs}
          - {os: ubuntu-latest, session: upgrade}
          - {os: ubuntu-latest, session: live_r}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # `upgrade` unpacks earlier releases
      - uses: actions/setup-python@v5
        with:
          python-version: |
            3.10
            3.14
            3.12
      - if: matrix.session == 'live_r'
        run: |
          sudo apt-get update
          sudo apt-get install -y --no-install-recommends r-base-dev libtirpc-dev \
            r-cran-{car,caret,jsonlite,lavaan,mlbench,modeldata,polycor,psych,psychtools,survey}
      - run: pip install "nox[uv]"
      - run: nox -s ${{ matrix.session }} -- --run-slow
