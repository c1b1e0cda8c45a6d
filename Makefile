CARGO ?= cargo
HEAPFIT = $(CARGO) run --release --locked --quiet --bin heapfit --
SPECS ?= experiments
RESULTS ?= results/latest
REPORTS ?= reports/latest
JOBS = 1
RUN = $(HEAPFIT) run $(SPECS) --jobs $(JOBS) --results $(RESULTS) --reports $(REPORTS)

.PHONY: run-experiments test lint bench-meter

# No shipped goal or limit rests on a time, so these use every core. Stored runs use one.
run-experiments check: JOBS = $(shell getconf _NPROCESSORS_ONLN)

run-experiments:
	$(RUN)

test:
	$(CARGO) test --locked

lint:
	$(CARGO) fmt --all --check
	$(CARGO) clippy --locked --workspace --all-targets -- -D warnings
	$(CARGO) clippy --locked --no-default-features -- -D warnings

bench-meter:
	$(CARGO) bench --locked --bench meter

include $(wildcard make/*.mk)
