# `make help` lists the targets.

PREFIX ?= /usr/local
PYTHON ?= /usr/bin/python3
# A sanitizer's report needs only line numbers, and the rest of -g takes 40% of its build.
CFLAGS ?= -O2 $(if $(SANITIZE),-g1,-g)
CHART_JS ?= /usr/share/javascript/chart.js/chart.min.js
CODEMIRROR ?= /usr/share/javascript/codemirror
LEAFLET ?= /usr/share/javascript/leaflet

LIBRARIES := libmicrohttpd jansson sqlite3 libpq libssl libsodium zlib libcurl libutf8proc expat openblas
# AMD has a pkg-config file from SuiteSparse 7 on, and libcsv has none.
AMD_CFLAGS ?= $(shell pkg-config --cflags AMD 2>/dev/null || echo -isystem $$PKG_CONFIG_SYSROOT_DIR/usr/include/suitesparse)
AMD_LIBS ?= $(shell pkg-config --libs AMD 2>/dev/null || echo -lamd)

# Debian's names. `make deps GOAL` installs what that goal needs; `make deps` alone, what tests do.
BUILD_PACKAGES := gcc libc6-dev pkg-config libmicrohttpd-dev libjansson-dev libsqlite3-dev \
	libsodium-dev zlib1g-dev libcsv-dev libopenblas-pthread-dev liblapacke-dev libsuitesparse-dev \
	libpq-dev libssl-dev libcurl4-openssl-dev libutf8proc-dev libexpat1-dev \
	libjs-chart.js libjs-codemirror libjs-leaflet ca-certificates
PACKAGES_run := curl jq
PACKAGES_bench := postgresql time python3-numpy python3-scipy chromium chromium-driver python3-selenium
PACKAGES_test := libcmocka-dev python3-pytest python3-pytest-xdist python3-hypothesis python3-jsonschema \
	curl jq firefox-esr nginx-light openssl python3-prometheus-client $(PACKAGES_bench)
PACKAGES_dist := git
PACKAGES_aarch64 := gcc-aarch64-linux-gnu libc6-dev-arm64-cross mmdebstrap qemu-user
PACKAGES_proof := $(PACKAGES_test)
PACKAGES_fuzz := clang libclang-rt-dev
PACKAGES_format := git clang-format black
PACKAGES_lint := clang-tidy flake8 mypy shellcheck node-typescript eslint \
	$(PACKAGES_format) $(PACKAGES_test)

GOALS := $(filter-out deps,$(MAKECMDGOALS))
# On a bare system no tool is there before `deps` has run. So whatever uses one waits for
# AFTER_DEPS, and variables that call one are set with `=`, which only recipes expand.
AFTER_DEPS := $(filter deps,$(MAKECMDGOALS))

# One goal is built in parallel, unless -j says otherwise. Several, as in `clean all`, go in turn.
ifeq ($(MAKELEVEL)$(word 2,$(GOALS))$(findstring j,$(shell printenv MAKEFLAGS)),0)
MAKEFLAGS += -j$(shell nproc)
endif
MAKEFLAGS += --no-builtin-rules --no-print-directory

# SANITIZE=address or SANITIZE=thread builds into a folder of its own.
BUILD := build$(if $(SANITIZE),/$(SANITIZE))
# Three checks of pointers are left out: they slow the build, and AddressSanitizer sees any bad access.
SANITIZE_address := -fsanitize=address,undefined -fno-sanitize=null,object-size,pointer-overflow \
	-fno-sanitize-recover=all -fno-omit-frame-pointer
SANITIZE_thread := -fsanitize=thread
SANITIZE_fuzz := $(SANITIZE_address) -fsanitize=fuzzer-no-link -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
# A finding ends the process at once, with a status that no test expects.
export ASAN_OPTIONS ?= exitcode=66
export UBSAN_OPTIONS ?= exitcode=66:print_stacktrace=1
export TSAN_OPTIONS ?= exitcode=66:halt_on_error=1

# Warnings are errors with CI's compiler and flags, or with WERROR=1. Elsewhere a new warning
# should not stop a user's build. Sanitizers make gcc warn falsely, so their builds never stop.
TOOLCHAIN = $(shell $(CC) -dumpversion)-$(shell uname -m)-$(origin CFLAGS)
WERROR ?= $(if $(filter 12-x86_64-file,$(TOOLCHAIN)),1)
STRICTNESS = $(if $(SANITIZE),$(SANITIZE_$(SANITIZE)),$(if $(filter 1,$(WERROR)),-Werror))
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wformat=2 \
	-Wno-format-nonliteral -Wno-missing-field-initializers
# No fused multiply-add unless the code asks for it: a seed gives the same run on every path.
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -I. -I$(BUILD) -pthread -ffp-contract=off -fno-math-errno
# Libraries' headers are system headers, so they raise no warning. /usr/include keeps its own place.
LIBRARY_FLAGS = $(patsubst -I%,-isystem %,$(filter-out -I%/usr/include, \
	$(shell pkg-config --cflags $(LIBRARIES)) $(AMD_CFLAGS)))
SOURCE_FLAGS = $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(LIBRARY_FLAGS)
COMPILE = $(CC) $(SOURCE_FLAGS) $(STRICTNESS) $(CFLAGS)
# The build id ties each checkpoint to the program that wrote it.
LINK = $(CC) -pthread $(SANITIZE_$(SANITIZE)) $(LDFLAGS) -Wl,--as-needed,--build-id=sha1 $(COUNTED)
# See core/base/memory.h.
COUNTED := -Wl,--wrap=malloc,--wrap=calloc,--wrap=aligned_alloc,--wrap=realloc,--wrap=free
LIBS = $(shell pkg-config --libs $(LIBRARIES)) $(AMD_LIBS) -lcsv -lm $(LDLIBS)

ALL_SOURCES := $(sort $(shell find core server tests -name '*.c' 2>/dev/null))
SOURCES := $(filter-out server/cli/main.c tests/%,$(ALL_SOURCES))
UNIT_SOURCES := $(filter tests/unit/test_%,$(ALL_SOURCES))
# ThreadSanitizer runs only the tests that are named for threads: see tests/unit/support/thread_filter.c.
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(if $(filter thread,$(SANITIZE)), \
	$(shell grep -l 'void [a-z_]*thread' $(UNIT_SOURCES)),$(UNIT_SOURCES)))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(filter tests/unit/support/%,$(ALL_SOURCES)))
PROBE := $(BUILD)/tests/api/probe
OTHER_BUILD := $(BUILD)/tests/api/anneald-other
BENCH_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(filter tests/bench/%,$(ALL_SOURCES)))

# A file named *.simd.c is compiled once more for each wider vector path: see core/base/simd.h.
SIMD_PATHS := $(if $(filter x86_64-%,$(shell $(CC) -dumpmachine 2>/dev/null || echo $$(uname -m)-)),avx2 avx512)
SIMD_avx2 := -mavx2 -mfma -mbmi -mbmi2
SIMD_avx512 := $(SIMD_avx2) -mavx512f -mavx512vl -mavx512bw -mavx512dq
simd_objects = $(foreach path,$(SIMD_PATHS),$(patsubst %.c,$(BUILD)/%.$(path).o,$(filter %.simd.c,$1)))

.PHONY: all help deps deps-all deps-build run install dist clean aarch64 test test-unit test-api test-address \
	test-programs test-postgresql test-browser test-firefox test-stan-tools lint-web \
	fuzzers fuzz-short proof-failures proof-requests proof-kills proof-trust proof-fleets proof-short \
	test-thread fuzz bench format lint lint-format lint-tidy lint-python lint-shell lint-includes lint-names
.SECONDARY:
.DELETE_ON_ERROR:

# Building and running

all: $(BUILD)/anneald ## Build build/anneald

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  make %-16s%s\n", $$1, $$2 }' Makefile

deps: ## Install missing system packages for the goals beside it, as in `make deps run`
	@.ci/install-packages $(sort $(BUILD_PACKAGES) \
		$(foreach goal,$(or $(GOALS),test),$(PACKAGES_$(firstword $(subst -, ,$(goal))))))

deps-all: ## Install what testing, linting and fuzzing need
	@.ci/install-packages $(sort $(BUILD_PACKAGES) $(PACKAGES_lint) $(PACKAGES_fuzz))

deps-build: ## Install only what building needs
	@.ci/install-packages $(BUILD_PACKAGES)

run: $(BUILD)/anneald ## Serve on 127.0.0.1:8080; ARGS='--port 9000' adds flags
	@exec $< serve $(ARGS)

install: $(BUILD)/anneald ## Install into PREFIX/bin (/usr/local), under DESTDIR if given
	install -D -m 755 $< "$(DESTDIR)$(PREFIX)/bin/anneald"

RELEASE = anneald-$(shell sed -n 's/.*ANNEALD_VERSION "\(.*\)"/\1/p' core/base/version.h)

dist: | $(AFTER_DEPS) ## Pack the last commit as build/anneald-VERSION.tar.gz, which builds without git
	@mkdir -p build
	git archive --prefix=$(RELEASE)/ --output=build/$(RELEASE).tar.gz HEAD

clean: ## Remove everything that was built
	rm -rf build

$(BUILD)/%.o: %.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(COMPILE) -MMD -MP -c $< -o $@

# Each migration becomes one string of its engine's C array, a line at a time.
$(BUILD)/migrations.c: $(wildcard migrations/*/*.sql) | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@for engine in sqlite postgresql; do echo "const char *const $${engine}_migrations[] = {"; \
		for file in migrations/$$engine/*.sql; do sed 's/[\\"]/\\&/g; s/.*/"&\\n"/' $$file; echo ,; done; \
		echo '0};'; done > $@

$(BUILD)/migrations.o: $(BUILD)/migrations.c
	@$(COMPILE) -c $< -o $@

$(BUILD)/gallery.json: server/web/gallery.awk $(sort $(wildcard docs/*.md)) \
		$(sort $(filter-out %.html,$(wildcard docs/examples/*.*)))
	@mkdir -p $(@D)
	@awk -f $^ > $@

WEB_FILES := $(sort $(wildcard $(addprefix server/web/*.,html css js svg))) $(BUILD)/gallery.json \
	server/http/openapi-examples.json
# Each is served beside those, under its own name without the folder.
WEB_LIBRARIES := $(CHART_JS) $(addprefix $(LEAFLET)/,leaflet.min.js leaflet.css) \
	$(addprefix $(CODEMIRROR)/,lib/codemirror.js lib/codemirror.css addon/mode/simple.js)

$(BUILD)/web_files.c: server/web/embed.sh $(WEB_FILES) $(wildcard $(WEB_LIBRARIES)) | $(AFTER_DEPS)
	@$< $(WEB_FILES) $(WEB_LIBRARIES) > $@

$(BUILD)/web_files.o: $(BUILD)/web_files.c server/web/files.h
	@$(COMPILE) -c $< -o $@

$(BUILD)/%.avx2.o: %.c $(BUILD)/%.o
	@$(COMPILE) $(SIMD_avx2) -DSIMD_FOR_AVX2 -c $< -o $@

$(BUILD)/%.avx512.o: %.c $(BUILD)/%.o
	@$(COMPILE) $(SIMD_avx512) -DSIMD_FOR_AVX512 -c $< -o $@

$(BUILD)/libanneald.a: $(SOURCES:%.c=$(BUILD)/%.o) $(call simd_objects,$(SOURCES)) $(BUILD)/migrations.o \
		$(BUILD)/web_files.o
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/anneald: $(BUILD)/server/cli/main.o $(BUILD)/libanneald.a
	@$(LINK) $^ $(LIBS) -o $@

-include $(wildcard $(ALL_SOURCES:%.c=$(BUILD)/%.d))

# Tests

$(UNIT_TESTS): %: %.o $(UNIT_SUPPORT) $(BUILD)/libanneald.a
	@$(LINK) $^ $(LIBS) -lcmocka -o $@

# For the tests of upgrades: the same program, but with other code for its tasks.
$(OTHER_BUILD): server/jobs/task.c $(BUILD)/server/cli/main.o $(BUILD)/libanneald.a
	@mkdir -p $(@D)
	@$(COMPILE) -Os -c $< -o $@.o
	@$(LINK) $@.o $(filter-out $<,$^) $(LIBS) -o $@

# As in the program, OpenBLAS is kept from starting threads of its own.
RUN_UNIT_TESTS = for test in $(UNIT_TESTS); \
	do OPENBLAS_NUM_THREADS=1 $(EMULATOR) $$test || exit; done; \
	$(PYTHON) tests/api/cluster.py $(EMULATOR) $(BUILD)/tests/unit/test_store
PYTEST = ANNEALD_BINARY=$(abspath $(BUILD)/anneald) $(PYTHON) -m pytest -q
# Tests often wait for a daemon, so one more file runs at a time than there are cores.
PARALLEL_PYTEST = $(PYTEST) --dist loadfile -n $(shell expr $$(nproc) + 1) --maxprocesses 8
THREADED_API_TESTS = $(patsubst %,tests/api/test_%.py,service events draws limits gzip \
	slow_clients postgresql scheduling owners webhooks)
RUN_API_TESTS = $(PARALLEL_PYTEST) $(if $(filter thread,$(SANITIZE)),$(THREADED_API_TESTS),tests/api) $(ARGS)
RUN_POSTGRESQL_TESTS = ANNEALD_TEST_ENGINE=postgresql $(PARALLEL_PYTEST) \
	$(patsubst %,tests/api/test_%.py,service events draws scheduling) $(ARGS)
RUN_BROWSER_TESTS = PYTHONPATH=tests/api:tests/bench $(PARALLEL_PYTEST) tests/browser $(ARGS)

test-programs: $(UNIT_TESTS) $(BUILD)/anneald $(PROBE) $(OTHER_BUILD)

test: test-programs ## Run all tests
	@$(RUN_UNIT_TESTS)
	@$(RUN_API_TESTS)
	@$(if $(SANITIZE),,$(RUN_POSTGRESQL_TESTS))
	@$(if $(SANITIZE),,$(RUN_BROWSER_TESTS))
	@$(if $(SANITIZE),,$(RUN_BROWSER_TESTS) --firefox -m both_browsers)

test-unit: $(UNIT_TESTS) ## Run the C unit tests
	@$(RUN_UNIT_TESTS)

test-api: $(BUILD)/anneald $(PROBE) $(OTHER_BUILD) ## Run the tests of the binary; ARGS='-k cancel' goes to pytest
	@$(RUN_API_TESTS)

test-postgresql: $(BUILD)/anneald ## Run the service's tests again, with every daemon on PostgreSQL
	@$(RUN_POSTGRESQL_TESTS)

test-browser: $(BUILD)/anneald ## Run the dashboard's tests in headless Chromium
	@$(RUN_BROWSER_TESTS)

test-firefox: $(BUILD)/anneald ## Run them in Firefox, where `make test` runs only a few
	@$(RUN_BROWSER_TESTS) --firefox

test-stan-tools: $(BUILD)/anneald ## Test with cmdstanpy, ArviZ, cmdstanr, brms and loo; PYTHON and Rscript must have them
	@PYTHONPATH=tests/api $(PYTEST) tests/stan_tools $(ARGS)

test-address: ## Run all tests under AddressSanitizer and UndefinedBehaviorSanitizer
test-thread: ## Run the threaded tests under ThreadSanitizer
test-address test-thread: test-%: | $(AFTER_DEPS)
	@$(MAKE) SANITIZE=$* test

# Debian's arm64 libraries are only unpacked, with absolute links turned to point inside. The links
# that their scripts would make are missing, so the search paths name OpenBLAS's own folders.
ARM_ROOT := $(CURDIR)/build/aarch64/root
ARM_LIB := usr/lib/aarch64-linux-gnu
ARM_PACKAGES = $(filter %-dev,$(BUILD_PACKAGES)) libcmocka-dev

build/aarch64/root: Makefile | $(AFTER_DEPS)
	@rm -rf $@ $@.part && mkdir -p $@.part
	mmdebstrap --variant=extract --architectures=arm64 --include='$(ARM_PACKAGES)' bookworm $@.tar
	@tar -xf $@.tar -C $@.part --exclude=./dev --transform='s|^/|$(ARM_ROOT)/|RH'
	@rm $@.tar && mv $@.part $@ && touch $@

aarch64: build/aarch64/root ## Cross-build build/aarch64/anneald, and run the unit tests under QEMU
	@PKG_CONFIG_SYSROOT_DIR=$(ARM_ROOT) \
		PKG_CONFIG_LIBDIR=$(ARM_ROOT)/$(ARM_LIB)/pkgconfig:$(ARM_ROOT)/$(ARM_LIB)/openblas-pthread/pkgconfig \
		$(MAKE) all test-unit BUILD=build/aarch64 AR=aarch64-linux-gnu-ar \
		CC='aarch64-linux-gnu-gcc --sysroot=$(ARM_ROOT)' \
		EMULATOR='qemu-aarch64 -L $(ARM_ROOT) -E LD_LIBRARY_PATH=/$(ARM_LIB)/openblas-pthread'

# Proofs: see docs/reliability.md

PROOF_SIZE := --full
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/*.c))
FUZZ_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/fuzz/support/*.c))

$(FUZZERS): %: %.o $(FUZZ_SUPPORT) $(BUILD)/libanneald.a
	@$(LINK) -fsanitize=fuzzer $^ $(LIBS) -o $@

fuzzers: $(FUZZERS)

fuzz: | $(AFTER_DEPS) ## Run each fuzzer for 10 minutes; ARGS='--seconds 60 --targets csv'
	@$(MAKE) SANITIZE=fuzz CC=clang fuzzers
	@$(PYTHON) tests/fuzz/run.py --build build/fuzz --seconds 600 $(ARGS)

# Building takes longer than these runs do, so nothing is optimised.
fuzz-short: | $(AFTER_DEPS) ## Run each fuzzer on its seeds and a seeded few changes to them
	@$(MAKE) SANITIZE=fuzz CC=clang BUILD=build/fuzz-short CFLAGS='-O0 -gline-tables-only' fuzzers
	@$(PYTHON) tests/fuzz/run.py --build build/fuzz-short $(ARGS)

FAILING := $(BUILD)/tests/proof/anneald-failing
RUN_PROOFS = PYTHONPATH=tests/api $(PYTEST)

$(FAILING): $(BUILD)/tests/proof/failing.o $(BUILD)/server/cli/main.o $(BUILD)/libanneald.a
	@$(LINK) $^ $(LIBS) -o $@

proof-failures: $(FAILING) ## Fail the Nth allocation and write; add SANITIZE=address to find leaks
	@$(RUN_PROOFS) tests/proof/test_failing_*.py $(PROOF_SIZE) $(ARGS)

proof-requests: $(BUILD)/anneald ## Send requests that are generated from /openapi.json
	@$(RUN_PROOFS) tests/proof/test_generated_requests.py $(PROOF_SIZE) $(ARGS)

proof-kills: $(BUILD)/anneald ## Kill and freeze daemons, and restart PostgreSQL, under load
	@$(RUN_PROOFS) tests/proof/test_kills.py $(PROOF_SIZE) $(ARGS)

proof-trust: $(BUILD)/anneald ## Hold `converged` and the error bars to generated exact answers
	@$(RUN_PROOFS) tests/proof/test_trust.py $(PROOF_SIZE) $(ARGS)

proof-fleets: $(BUILD)/anneald $(BUILD)/tests/bench/vrp_check ## Hold plans to enumeration, and with VROOM=PATH the checker to VROOM
	@$(RUN_PROOFS) tests/proof/test_fleets.py $(PROOF_SIZE) $(ARGS)

proof-short: | $(AFTER_DEPS) ## Run a short seeded version of each of those but proof-fleets
	@$(MAKE) PROOF_SIZE= SANITIZE=address proof-failures proof-requests
	@$(MAKE) PROOF_SIZE= proof-kills proof-trust

# Benchmarks

$(BENCH_PROGRAMS) $(PROBE): %: %.o $(BUILD)/libanneald.a
	@$(LINK) $^ $(LIBS) -o $@

# A flag for a variable that was set on make's command line, and not by chance in the environment.
flag = $(if $(and $(filter command,$(origin $2)),$($2)),--$1 $($2))

bench: $(BUILD)/anneald $(BENCH_PROGRAMS) ## Measure; takes DATA, LINKERN, LKH, EAX, HGS, PYVRP, FILO2, VROOM, DWAVE, MIP, PRINTEMPS, NUWLS, CMDSTAN, POSTERIORDB, PROGRAMS, SIMANNEAL, EARLIER, SUITES, INSTANCES, ARGS=--help
	@$(PYTHON) tests/bench/bench.py --binary $< $(call flag,data,DATA) \
		$(call flag,linkern,LINKERN) $(call flag,lkh,LKH) $(call flag,eax,EAX) $(call flag,dwave,DWAVE) \
		$(call flag,mip,MIP) $(call flag,printemps,PRINTEMPS) $(call flag,nuwls,NUWLS) $(call flag,earlier,EARLIER) \
		$(call flag,cmdstan,CMDSTAN) $(call flag,posteriordb,POSTERIORDB) $(call flag,suites,SUITES) \
		$(call flag,hgs,HGS) $(call flag,pyvrp,PYVRP) $(call flag,filo2,FILO2) $(call flag,vroom,VROOM) \
		$(call flag,programs,PROGRAMS) $(call flag,simanneal,SIMANNEAL) $(call flag,instances,INSTANCES) $(ARGS)

# Formatting and lint

files = $(wildcard $(shell git ls-files --cached --others --exclude-standard $1))
C_FILES = $(call files,'*.[ch]')
PYTHON_FILES = $(call files,'*.py')
TYPED_PYTHON_FILES = $(filter-out tests/api/% tests/browser/% tests/proof/% tests/stan_tools/%,$(PYTHON_FILES))
SHELL_FILES = $(shell grep -lE '^.!/.*\b(ba)?sh$$' $(call files,.ci '*.sh'))
BLACK = $(PYTHON) -m black --quiet --line-length 100

format: | $(AFTER_DEPS) ## Format the C and Python sources in place
	@clang-format -i $(C_FILES)
	@$(BLACK) $(PYTHON_FILES)

lint: lint-format lint-includes lint-names lint-shell lint-python lint-web lint-tidy ## Run every static check

lint-format: | $(AFTER_DEPS)
	@clang-format --dry-run --Werror $(C_FILES)
	@$(BLACK) --check --diff $(PYTHON_FILES)

lint-includes: | $(AFTER_DEPS)
	@$(PYTHON) .ci/check_includes.py

lint-names: | $(AFTER_DEPS) ## Check the names of types and exports; ARGS=core/tsp limits the report
	@$(PYTHON) .ci/check_names.py $(ARGS)

lint-shell: | $(AFTER_DEPS)
	@shellcheck $(SHELL_FILES)

lint-python: | $(AFTER_DEPS)
	@$(PYTHON) -m flake8 $(PYTHON_FILES)
	@$(PYTHON) -m mypy $(TYPED_PYTHON_FILES)

# NODE_PATH lets a Node.js that is not Debian's find Debian's modules.
lint-web: export NODE_PATH := /usr/share/nodejs
lint-web: | $(AFTER_DEPS)
	@tsc --project server/web/jsconfig.json
	@eslint --format unix --max-warnings 0 server/web

lint-tidy: $(ALL_SOURCES:%.c=$(BUILD)/%.tidy)

# The object is remade whenever the source or one of its headers changes, and so is this stamp.
$(BUILD)/%.tidy: %.c $(BUILD)/%.o .clang-tidy
	@echo "TIDY $<"
	@clang-tidy --quiet $< -- $(SOURCE_FLAGS) -fno-caret-diagnostics
	@touch $@
