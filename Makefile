# `make help` lists the targets.

PYTHON ?= /usr/bin/python3
LIBRARIES := libmicrohttpd jansson sqlite3 libsodium zlib

# SANITIZE=address or SANITIZE=thread builds into a folder of its own.
BUILD := build$(if $(SANITIZE),/$(SANITIZE))
SANITIZE_address := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
SANITIZE_thread := -fsanitize=thread

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	-Wformat=2 -Wno-format-nonliteral -Wno-missing-field-initializers
# No fused multiply-add unless the code asks for it: a seed gives the same run on every path.
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -I. -I$(BUILD) -pthread -ffp-contract=off -fno-math-errno
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(SANITIZE_$(SANITIZE)) $(CPPFLAGS) $(CFLAGS) \
	$(shell pkg-config --cflags $(LIBRARIES))
LINK = $(CC) -pthread $(SANITIZE_$(SANITIZE)) $(LDFLAGS) -Wl,--as-needed
LDLIBS += $(shell pkg-config --libs $(LIBRARIES)) -lcsv -lm

SOURCES := $(filter-out server/cli/main.c,$(wildcard core/*/*.c core/*/*/*.c server/*/*.c server/*/*/*.c))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/unit/support/*.c))

.PHONY: all test test-unit test-api format clean
.SECONDARY:

all: $(BUILD)/anneald ## Build build/anneald

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(COMPILE) -MMD -MP -c $< -o $@

$(BUILD)/libanneald.a: $(OBJECTS)
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/anneald: $(BUILD)/server/cli/main.o $(BUILD)/libanneald.a
	@$(LINK) $^ $(LDLIBS) -o $@

$(BUILD)/tests/unit/test_%: $(BUILD)/tests/unit/test_%.o $(UNIT_SUPPORT) $(BUILD)/libanneald.a
	@$(LINK) $^ $(LDLIBS) -lcmocka -o $@

test: test-unit test-api ## Run all tests

test-unit: $(UNIT_TESTS)
	@set -e; for test in $^; do $$test; done

test-api: $(BUILD)/anneald
	ANNEALD_BINARY=$(abspath $<) $(PYTHON) -m pytest -q tests/api

format: ## Format the C and Python sources in place
	git ls-files -zco --exclude-standard '*.[ch]' | xargs -0 clang-format -i
	git ls-files -zco --exclude-standard '*.py' | xargs -0 -r $(PYTHON) -m black -q -l 100

clean: ## Remove everything that was built
	rm -rf build

-include $(shell find $(BUILD)/core $(BUILD)/server $(BUILD)/tests -name '*.d' 2>/dev/null)
