.PHONY: bench run-full

# BENCH chooses a kernel, a number of keys or both, as in: make bench BENCH=u64-set/10M
bench:
	$(CARGO) bench --locked --bench kernels -- $(if $(BENCH),'$(BENCH)')

run-full:
	$(HEAPFIT) run experiments/full-scale --memory 20GiB \
		--results results/full-scale --reports reports/full-scale
