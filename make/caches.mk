.PHONY: test-caches bench-caches

# TRACES names files to use in place of the made-up ones.
PEER = target/libcachesim/bin/python harness/benches/caches/peer.py

target/libcachesim/installed:
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet libcachesim==0.3.5
	touch $@

test-caches: target/libcachesim/installed
	$(CARGO) build --release --locked --bin heapfit
	$(PEER) misses target/release/heapfit $(TRACES)

bench-caches: target/libcachesim/installed
	$(CARGO) build --release --locked --bin heapfit
	$(PEER) speed target/release/heapfit $(TRACES)
