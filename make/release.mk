# Checks that need more than Rust, and generated files.
BROWSER_TEST = harness/tests/browser
DEBUG_HEAPFIT = $(CURDIR)/target/debug/heapfit

.PHONY: docs fit-check test-browser test-workflows test-install test-adopt test-release test-slurm debug-build

docs:
	$(HEAPFIT) list --markdown > docs/variants.md
	$(HEAPFIT) schema > experiments/schema.json

# Projects a dozen structures with no model from 500k keys to 50M, then really runs them there.
fit-check:
	$(CARGO) run --release --locked --quiet --example zoo -- run harness/tests/zoo/fit-check.toml \
		--results results/fit-check --reports reports/fit-check > /dev/null
	@awk -F, '$$3 == 50000000 && $$4 ~ /^(live|peak)_bytes$$/ { seen[$$2 "," $$4]; bytes[$$2 "," $$4, $$6] = $$7 } \
		END { for (key in seen) { error = 100 * (bytes[key, "fit"] / bytes[key, "measured"] - 1); \
		printf "%s %+.3f%%\n", key, error | "sort"; if (error > 1 || error < -1) missed = 1 } close("sort"); exit missed }' \
		reports/fit-check/fit-check/results.csv

# As the tests build it, so that nothing is compiled twice.
debug-build:
	$(CARGO) test --locked --no-run

# Each of these compiles heapfit anew, which CI has no time for.
test-release: test-install test-adopt test-caches

test-browser: debug-build
	@command -v chromium node npm > /dev/null || { echo "install chromium, nodejs and npm"; exit 1; }
	cd $(BROWSER_TEST) && npm ci --no-audit --no-fund
	cd harness && tests/browser/node_modules/.bin/eslint --config tests/browser/eslint.config.js src tests/browser adapters/node
	cd $(BROWSER_TEST) && HEAPFIT=$(DEBUG_HEAPFIT) CHROMIUM=$$(command -v chromium) node --test pages.test.js

test-workflows: debug-build
	actionlint
	shellcheck .ci/* harness/src/cli/workflows/comment.sh harness/tests/scripts/*
	harness/tests/scripts/workflows $(DEBUG_HEAPFIT)

test-install:
	harness/tests/scripts/install

test-adopt:
	harness/tests/scripts/adopt

test-slurm: debug-build
	harness/tests/scripts/slurm $(DEBUG_HEAPFIT)
	harness/tests/scripts/slurm-endings $(DEBUG_HEAPFIT)

test-external: test-slurm
