name: heapfit nightly
on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
permissions:
  contents: read
concurrency: heapfit-nightly
env:
  DIR: FOLDER
jobs:
  measure:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    defaults:
      run:
        working-directory: FOLDER
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install RUST_VERSION --profile minimal && rustup default RUST_VERSION
      # A cache cannot be changed, so each night saves a new one and the next restores the latest.
      - uses: actions/cache/restore@v4
        with:
          path: ~/heapfit-history
          key: heapfit-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: heapfit-
      - run: |
          HEAPFIT run || test -f reports/latest/summary.md
          mkdir -p ~/heapfit-history
          cp -r results/latest ~/heapfit-history/"$(date -u +%Y-%m-%dT%H%M%S)"
          cat reports/latest/summary.md >> "$GITHUB_STEP_SUMMARY"
          HEAPFIT history ~/heapfit-history --reports reports/latest >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/cache/save@v4
        with:
          path: ~/heapfit-history
          key: heapfit-${{ github.run_id }}-${{ github.run_attempt }}
      - run: |
          HEAPFIT check
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: heapfit-${{ github.run_attempt }}
          path: ${{ env.DIR }}/reports/latest
