name: heapfit
on: pull_request
permissions:
  contents: read
  pull-requests: write
concurrency:
  group: heapfit-${{ github.event.number }}
  cancel-in-progress: true
env:
  DIR: FOLDER
jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    defaults:
      run:
        working-directory: FOLDER
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # Another compiler may lay out std's collections in another way.
      - run: rustup toolchain install RUST_VERSION --profile minimal && rustup default RUST_VERSION
      # Only a finished run writes a summary. If one of its cells failed, the gate goes on to name it.
      - run: |
          HEAPFIT run || test -f reports/latest/summary.md
          cat reports/latest/summary.md >> "$GITHUB_STEP_SUMMARY"
      # A fork's token may not comment.
      - if: ${{ github.event.pull_request.head.repo.full_name == github.repository }}
        continue-on-error: true
        env:
          GH_TOKEN: ${{ github.token }}
          PR: ${{ github.event.number }}
        run: |
          set -- "$PR" reports/latest/summary.md
          COMMENT_SCRIPT
      - run: |
          HEAPFIT check
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: heapfit-${{ github.run_attempt }}
          path: ${{ env.DIR }}/reports/latest
