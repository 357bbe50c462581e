name: Test
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    env:
      SKIPBENCH_DATA: /home/runner/skipbench-data
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
          cache: pip
      - uses: actions/cache@v4
        with:
          path: ${{ env.SKIPBENCH_DATA }}
          key: cifar10-hippocampus
      # With the data at hand, `verify` recomputes every submitted score.
      - run: scripts/skipbench data get cifar10 && scripts/skipbench data get hippocampus
      - run: bash .ci/run
