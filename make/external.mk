# Subjects outside the process. Nothing in the other targets needs these programs.

ADAPTERS = harness/adapters
JVM_BUILT = $(ADAPTERS)/jvm/target/built
SPARK_BUILT = $(ADAPTERS)/spark/target/built
JVM_SOURCES = $(shell find $(ADAPTERS)/jvm/src -name '*.java')
# Where .ci/install-external puts what the system's packages do not have.
export PATH := $(PATH):$(CURDIR)/target/tools/bin

# $(call need,PROGRAM,HOW TO GET IT)
need = command -v $(1) >/dev/null || { echo "$(1) is missing: $(2), or run .ci/install-external" >&2; exit 1; }
need-java = $(call need,javac,apt install default-jdk-headless (17 or later)); $(call need,mvn,apt install maven)
need-redis = $(call need,redis-server,apt install redis-server)

.PHONY: jvm-adapter spark-adapter run-external test-external test-sizing lint-external run-spark test-spark

# heapfit builds its own copy of the adapters. These are for linting, and for compiling against.
jvm-adapter: $(JVM_BUILT)
spark-adapter: $(SPARK_BUILT)

$(JVM_BUILT): $(JVM_SOURCES)
$(SPARK_BUILT): $(JVM_SOURCES) $(shell find $(ADAPTERS)/spark/src -name '*.java')

# Old jars would stay on the class path, so each build starts afresh.
$(ADAPTERS)/%/target/built: $(ADAPTERS)/%/pom.xml
	@$(need-java)
	rm -rf $(@D)
	mvn --batch-mode --quiet --file $< compile
	touch $@

run-external:
	@$(need-redis)
	$(HEAPFIT) run $(filter-out %/top-k-engines.toml,$(wildcard experiments/external/*.toml)) \
		--results results/external --reports reports/external

run-spark:
	$(HEAPFIT) run experiments/external/top-k-engines.toml --results results/spark --reports reports/spark

test-external: jvm-adapter
	@$(need-redis)
	@$(call need,python3,apt install python3)
	@$(call need,go,apt install golang-go)
	@$(call need,node,apt install nodejs)
	@$(call need,kvrocks,install kvrocks from conda-forge)
	$(CARGO) test --locked --test suite families:: -- --ignored --skip spark --skip at_full_size

# Projections against plain programs at the target itself, which takes minutes.
test-sizing: jvm-adapter
	@$(need-redis)
	@$(call need,valkey-server,install valkey-server from conda-forge)
	$(CARGO) test --locked --test suite at_full_size -- --ignored --nocapture

test-spark: spark-adapter
	$(CARGO) test --locked --test suite spark -- --ignored

# The adapter's build fails on any warning of -Xlint:all.
lint-external: jvm-adapter
	@$(call need,ruff,pip install ruff)
	@$(call need,mypy,pip install mypy)
	@$(call need,go,apt install golang-go)
	javac -Xlint:all -Werror -cp $(ADAPTERS)/jvm/target/classes -d target/starter $(ADAPTERS)/java/*.java corpus/subjects/*.java
	go vet $(ADAPTERS)/go/subject.go
	test -z "$$(gofmt -l $(ADAPTERS)/go)"
	ruff check --no-cache $(ADAPTERS)/python
	ruff format --no-cache --check $(ADAPTERS)/python
	mypy --config-file $(ADAPTERS)/python/pyproject.toml --cache-dir target/mypy $(ADAPTERS)/python
	ruff check --no-cache --config $(ADAPTERS)/python/pyproject.toml harness/benches/caches
	ruff format --no-cache --check --config $(ADAPTERS)/python/pyproject.toml harness/benches/caches
	mypy --config-file $(ADAPTERS)/python/pyproject.toml --cache-dir target/mypy harness/benches/caches
