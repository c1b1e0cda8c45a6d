# The gate, the nightly run and the pull request. The workflows only call these.
BASELINE ?= results/baseline
HISTORY ?= results/history
# Where GitHub takes a job's summary from. Elsewhere it is printed.
GITHUB_STEP_SUMMARY ?= /dev/stdout

.PHONY: check baseline nightly pull-request

GATE = $(HEAPFIT) check --baseline $(BASELINE) --results $(RESULTS)

# Only a finished run writes a summary. If one of its cells failed, the gate goes on to name it.
define measure
	rm -f $(REPORTS)/summary.md
	$(RUN) --baseline $(BASELINE) || test -f $(REPORTS)/summary.md
endef

check:
	$(measure)
	$(GATE)

baseline:
	$(RUN)
	$(GATE) --accept --prune
	rm -rf reports/baseline
	$(HEAPFIT) report --results $(BASELINE) --reports reports/baseline
	find reports/baseline -name '*.html' -delete

nightly:
	$(measure)
	night=$(HISTORY)/$$(date -u +%Y-%m-%dT%H%M%S) && mkdir -p $$night && cp $(RESULTS)/*.jsonl $$night
	$(HEAPFIT) history $(HISTORY) --reports $(REPORTS) > $(REPORTS)/trends.txt
	cat $(REPORTS)/summary.md $(REPORTS)/trends.txt >> $(GITHUB_STEP_SUMMARY)
	$(GATE)

# PR is the pull request's number. A fork's token may not comment, so it gets the job summary alone.
pull-request:
	$(measure)
	cat $(REPORTS)/summary.md >> $(GITHUB_STEP_SUMMARY)
	test "$(FROM_FORK)" = true || sh harness/src/cli/workflows/comment.sh "$(PR)" $(REPORTS)/summary.md \
		|| echo "warning: the comment could not be posted; the job summary has it"
	$(GATE)
