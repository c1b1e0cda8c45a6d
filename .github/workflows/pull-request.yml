name: pull request
on: pull_request
permissions:
  contents: read
  pull-requests: write
concurrency:
  group: pull-request-${{ github.event.number }}
  cancel-in-progress: true
jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      - run: make pull-request
        env:
          GH_TOKEN: ${{ github.token }}
          PR: ${{ github.event.number }}
          FROM_FORK: ${{ github.event.pull_request.head.repo.full_name != github.repository }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: heapfit-${{ github.run_attempt }}
          path: reports/latest
