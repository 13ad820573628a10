# SPDX-License-Identifier: MIT
# Building and running the tests.

JOBS ?= $(shell nproc)
PYENV := build/pyenv
PYTEST = BUILD=$(BUILD) $(PYENV)/bin/python -m pytest -q -n $(JOBS) $(PYTEST_FLAGS)
SUBMAKE = $(MAKE) $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))
ASAN := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
TSAN := -O1 -fsanitize=thread

UNIT_SOURCES := $(wildcard utest/unit/*/test_*.c)
UNITS := $(patsubst utest/%.c,$(BUILD)/%,$(UNIT_SOURCES))
PROGRAMS := $(patsubst utest/%.c,$(BUILD)/%,$(wildcard utest/programs/*.c)) $(BUILD)/programs/shop
SUPPORT_LIB := $(BUILD)/lib/libsupport.a

.PHONY: setup programs units run-units test test-unit test-asan test-asan-cmd test-tsan test-cmd test-guest \
	test-python test-long bench demo

$(BUILD)/obj/utest/%.o: INCLUDES := -Iutest
$(BUILD)/obj/utest/programs/%.o: INCLUDES := -Iutest -fno-omit-frame-pointer
$(BUILD)/obj/utest/programs/spin_chain.o: INCLUDES := -fomit-frame-pointer

$(SUPPORT_LIB): $(call objects_of,$(call sources_in,utest/support))
	$(call say,AR)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/unit/%: $(BUILD)/obj/utest/unit/%.o $(SUPPORT_LIB) $(STATIC_LIB)
	$(call say,LD)
	$(Q)$(CC) $(ALL_LDFLAGS) $^ $(ALL_LIBS) -lcmocka -o $@

$(BUILD)/programs/%: $(BUILD)/obj/utest/programs/%.o $(SUPPORT_LIB) $(STATIC_LIB)
	$(call say,LD)
	$(Q)$(CC) $(ALL_LDFLAGS) $^ $(ALL_LIBS) -lcmocka -o $@

# The tests know where this level of optimisation puts the arguments of its probes.
$(BUILD)/programs/shop: utest/programs/shop.cc
	$(call say,CXX)
	$(Q)$(CXX) -O2 -fno-omit-frame-pointer -fno-optimize-sibling-calls $< -o $@

$(BUILD)/preload/%.so: utest/preload/%.c
	$(call say,CC)
	$(Q)$(CC) -O2 -shared -fPIC $< -o $@

programs: all $(PROGRAMS) $(BUILD)/preload/zeroed_malloc.so
units: $(UNITS)

# RUNNER is an emulator, for a cross-built unit. A unit's output is shown whole only if it fails.
$(BUILD)/unit/%.run: $(BUILD)/unit/% FORCE
	@$(RUNNER) $< >$<.log 2>&1 || { cat $<.log; echo 'FAILED: $<'; exit 1; }
	@echo "$$(grep -F '[  PASSED  ]' $<.log | paste -s) $<"

run-units: $(UNITS:=.run)

setup:
	@.ci/setup test

test: setup
	+@$(SUBMAKE) programs
	@$(MAKE) test-unit
	@$(MAKE) test-asan
	@$(MAKE) test-asan-cmd
	@$(MAKE) test-tsan
	@$(PYTEST) --dist worksteal utest

test-unit:
	+@$(SUBMAKE) run-units

test-asan:
	+@$(SUBMAKE) BUILD=$(BUILD)/asan SANITIZE='$(ASAN)' run-units

# The commands that stand on the model, and runs of records, on a sanitized build. A sanitizer's finding is status 99.
ASAN_COMMAND_TESTS := $(wildcard $(patsubst %,utest/cmd/test_%*.py,analysis model export script speculation runs))

test-asan-cmd: setup programs
	+@$(SUBMAKE) BUILD=$(BUILD)/asan SANITIZE='$(ASAN)' $(BUILD)/asan/bin/trace-cmd
	@ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99 TRACE_CMD=$(abspath $(BUILD))/asan/bin/trace-cmd \
		$(PYTEST) -m 'not long and not native' -k 'not perfettos' $(ASAN_COMMAND_TESTS)

# ThreadSanitizer cannot place its shadow memory under the widest address randomisation.
test-tsan:
	+@$(SUBMAKE) BUILD=$(BUILD)/tsan SANITIZE='$(TSAN)' RUNNER='setarch -R' run-units

test-cmd test-guest test-python: test-%: setup programs
	@$(PYTEST) utest/$*

test-long: setup
	@.ci/setup long
	+@$(SUBMAKE) programs
	@$(PYTEST) --dist worksteal -m long utest
	+@$(SUBMAKE) fuzz

bench: setup
	+@$(SUBMAKE) programs
	@BUILD=$(BUILD) PYTHONPATH=utest $(PYENV)/bin/python -m harness.bench $(BENCH)

demo:
	@.ci/setup demo
	+@$(SUBMAKE) $(TRACE_CMD)
	@utest/tools/demo $(TRACE_CMD)
