name: nightly
on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
permissions:
  contents: read
concurrency: nightly
jobs:
  measure:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      # A cache cannot be changed, so each night saves a new one and the next restores the latest.
      - uses: actions/cache/restore@v4
        with:
          path: results/history
          key: history-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: history-
      - run: make nightly
      - uses: actions/cache/save@v4
        if: ${{ !cancelled() }}
        with:
          path: results/history
          key: history-${{ github.run_id }}-${{ github.run_attempt }}
      # The history goes here too, since a cache that is unused for a week is dropped.
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: heapfit-${{ github.run_attempt }}
          path: |
            reports/latest
            results/history
