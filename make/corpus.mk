.PHONY: corpus

# Records every structure of the corpus, small and at its target, for `make test` to replay the fit on.
# It needs Go, Node.js, Java, redis-server and valkey-server. CORPUS narrows it to some of the specs.
CORPUS ?= corpus/specs

corpus: jvm-adapter
	mkdir -p target/corpus corpus/records
	go build -o target/corpus/go-map $(ADAPTERS)/go/subject.go
	javac -Xlint:all -Werror -cp $(ADAPTERS)/jvm/target/classes -d target/corpus corpus/subjects/*.java
	$(CARGO) run --release --locked --quiet --package heapfit-corpus -- run $(CORPUS) --jobs 2 \
		--results target/corpus/results --reports target/corpus/reports
	for file in target/corpus/results/*.jsonl; do \
		jq --compact-output --from-file corpus/trim.jq $$file > corpus/records/$${file##*/} || exit; done
